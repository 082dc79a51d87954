/** What a card needs to know of where it is shown. */
export interface CardContext {
  session: string;
  mask(text: string): string;
  /** The people and groups on this platform that some group names stand for. */
  members(groups: string[]): string[];
}
