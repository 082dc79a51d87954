import { isDate, optionsOf } from './blocks.ts';

function check(condition, problem) {
  if (!condition) throw new Error(`Slack would not submit this form: ${problem}`);
}

function pick(element, wanted, label) {
  const options = optionsOf(element);
  const option =
    options.find(({ value }) => value === String(wanted)) ?? options.find(({ text }) => text.text === String(wanted));
  check(option, `"${label}" has no option "${wanted}"`);
  return option;
}

const isBlank = (value) => value === undefined || value === null || String(value).trim() === '';

function single(element, label, given = element.initial_option?.value) {
  return { selected_option: isBlank(given) ? null : pick(element, given, label) };
}

function several(element, label, given = element.initial_options?.map(({ value }) => value)) {
  if (given === true) return { selected_options: element.options };
  const wanted = given === false || isBlank(given) ? [] : [given].flat();
  return { selected_options: wanted.map((item) => pick(element, item, label)) };
}

const STATES = {
  plain_text_input(element, label, given = element.initial_value) {
    if (isBlank(given)) return { value: null };
    const value = String(given);
    const { min_length = 0, max_length = 3000 } = element;
    check(value.length >= min_length && value.length <= max_length, `"${label}" is too short or too long`);
    check(element.multiline || !value.includes('\n'), `"${label}" takes a single line`);
    return { value };
  },
  number_input(element, label, given = element.initial_value) {
    if (isBlank(given)) return { value: null };
    const number = Number(given);
    const { min_value = -Infinity, max_value = Infinity } = element;
    check(number >= Number(min_value) && number <= Number(max_value), `"${label}" needs a number in its range`);
    check(element.is_decimal_allowed || Number.isInteger(number), `"${label}" needs a whole number`);
    return { value: String(given) };
  },
  datepicker(element, label, given = element.initial_date) {
    check(isBlank(given) || isDate(given), `"${label}" needs a date`);
    return { selected_date: isBlank(given) ? null : given };
  },
  datetimepicker(element, label, given = element.initial_date_time) {
    const seconds = typeof given === 'string' && /(Z|[+-]\d\d:\d\d)$/.test(given) ? Date.parse(given) / 1000 : given;
    check(isBlank(given) || seconds % 60 === 0, `"${label}" needs a moment, to the minute`);
    return { selected_date_time: isBlank(given) ? null : seconds };
  },
  file_input(element, label, given = []) {
    const files = [given].flat();
    check(files.length <= (element.max_files ?? 10), `"${label}" takes fewer files`);
    return { files };
  },
  external_select: (element, label, given) =>
    single({ ...element, options: [element.initial_option ?? [], element.suggested ?? []].flat() }, label, given),
  static_select: single,
  radio_buttons: single,
  checkboxes: several,
  multi_static_select: several,
};

/** What the client remembers of an input. It lasts through an update for as long as the block and the element keep their ids. */
export function memoryOf(view, { block_id, element }) {
  const id = JSON.stringify([block_id, element.action_id]);
  if (!view.inputs.has(id)) view.inputs.set(id, {});
  return view.inputs.get(id);
}

/** The `state.values` that Slack's client would send, after the checks it makes before sending anything. */
export function fillForm(view, answers, { isFinal = true } = {}) {
  check(view.submit, 'it has no submit button');
  const inputs = view.blocks.filter((block) => block.type === 'input');
  const names = inputs.flatMap((block) => [block.block_id, block.label.text]);
  for (const name of Object.keys(answers)) check(names.includes(name), `it has no field "${name}"`);

  const entries = inputs.map((block) => {
    const { block_id, label, element, optional } = block;
    const { entered, suggested } = view.inputs ? memoryOf(view, block) : {};
    const name = Object.hasOwn(answers, block_id) ? block_id : label.text;
    const given = Object.hasOwn(answers, name) ? answers[name] : entered;
    const filled = STATES[element.type]({ ...element, suggested }, label.text, given);
    check(!isFinal || optional || Object.values(filled).flat().some(Boolean), `"${label.text}" is required`);
    return [block_id, { [element.action_id]: { type: element.type, ...filled } }];
  });
  return Object.fromEntries(entries);
}
