/** Holds Skein at the first of some points that it reaches, so that something can happen just then. */
export function createPauses() {
  let armed;
  return {
    arm: (points) =>
      new Promise((reached) => {
        armed = { points, reached };
      }),
    disarm() {
      armed = undefined;
    },
    isArmedFor: (point) => Boolean(armed?.points.includes(point)),
    /** `call` is the call that is held, where there is one. */
    async at(point, call = undefined) {
      const { points = [], reached } = armed ?? {};
      if (!points.includes(point)) return;
      armed = undefined;
      await new Promise((release) => reached({ point, call, release }));
    },
  };
}
