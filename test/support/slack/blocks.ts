import { Lexer } from 'marked';
import { must } from './errors.ts';

const CONTROLS = [
  'button',
  'datepicker',
  'datetimepicker',
  'static_select',
  'multi_static_select',
  'external_select',
  'radio_buttons',
  'checkboxes',
];
const INPUTS = ['plain_text_input', 'number_input', 'file_input', ...CONTROLS.filter((type) => type !== 'button')];
const RICH_PARTS = ['rich_text_section', 'rich_text_list', 'rich_text_preformatted', 'rich_text_quote'];
const RICH_LEAF_FIELD = {
  text: 'text',
  link: 'url',
  user: 'user_id',
  usergroup: 'usergroup_id',
  channel: 'channel_id',
  broadcast: 'range',
  emoji: 'name',
  date: 'format',
};

export const isDate = (value) => /^\d{4}-\d{2}-\d{2}$/.test(value) && new Date(value).toJSON()?.startsWith(value);

export const optionsOf = (element) => element.options ?? element.option_groups?.flatMap((group) => group.options);

const rule = (condition, message) => must(condition, 'invalid_blocks', message);

function string(value, max, path) {
  rule(typeof value === 'string' && value !== '', `${path} must be a non-empty string`);
  rule(value.length <= max, `${path} has ${value.length} characters, over ${max}`);
}

function list(value, max, path) {
  rule(Array.isArray(value) && value.length > 0, `${path} must be a non-empty array`);
  rule(value.length <= max, `${path} has ${value.length} items, over ${max}`);
  return value;
}

function optional(check, value, ...rest) {
  if (value !== undefined) check(value, ...rest);
}

function unique(values, path) {
  const given = values.filter((value) => value !== undefined);
  rule(new Set(given).size === given.length, `${path} must be unique`);
}

function text(object, max, path) {
  rule(['plain_text', 'mrkdwn'].includes(object?.type), `${path} must be a text object`);
  const foreign = object.type === 'mrkdwn' ? 'emoji' : 'verbatim';
  rule(!(foreign in object), `${path} is ${object.type}, which has no ${foreign}`);
  string(object.text, max, path);
}

function plain(object, max, path) {
  rule(object?.type === 'plain_text', `${path} must be plain_text`);
  text(object, max, path);
}

function choices(element, path) {
  const isSelect = element.type.endsWith('static_select');
  const label = isSelect ? plain : text;
  rule(!(element.options && element.option_groups), `${path} has both options and option_groups`);
  for (const group of list(element.option_groups ?? [element], 100, `${path}.option_groups`)) {
    if (group !== element) plain(group.label, 75, `${path} group label`);
    list(group.options, isSelect ? 100 : 10, `${path}.options`);
  }
  const options = optionsOf(element);
  for (const option of options) {
    label(option.text, 75, `${path} option text`);
    string(option.value, 75, `${path} option value`);
    optional(label, option.description, 75, `${path} option description`);
  }
  const values = options.map((option) => option.value);
  unique(values, `${path} option values`);
  optional(list, element.initial_options, options.length, `${path}.initial_options`);
  for (const initial of [element.initial_option ?? element.initial_options ?? []].flat()) {
    const offered = options.some((option) => option.value === initial.value && option.text.text === initial.text?.text);
    rule(offered, `${path} has an initial option that is not one of its options`);
  }
}

/** What an app may answer to a request for suggestions. */
export function checkSuggestions({ options }) {
  if (options?.length !== 0) choices({ type: 'static_select', options }, 'suggestions');
}

const ELEMENTS = {
  external_select(select, path) {
    rule(!optionsOf(select), `${path} cannot have options of its own`);
    rule(Number.isInteger(select.min_query_length ?? 3), `${path}.min_query_length must be a whole number`);
    if (select.initial_option) choices({ type: 'static_select', options: [select.initial_option] }, path);
  },
  button(button, path) {
    plain(button.text, 75, `${path}.text`);
    optional(string, button.value, 2000, `${path}.value`);
    optional(string, button.url, 3000, `${path}.url`);
    rule([undefined, 'primary', 'danger'].includes(button.style), `${path}.style must be primary or danger`);
  },
  plain_text_input(input, path) {
    rule((input.max_length ?? 0) <= 3000 && (input.min_length ?? 0) <= 3000, `${path} allows over 3000 characters`);
    optional(string, input.initial_value, input.max_length ?? 3000, `${path}.initial_value`);
  },
  number_input(input, path) {
    rule(typeof input.is_decimal_allowed === 'boolean', `${path}.is_decimal_allowed is required`);
    for (const key of ['initial_value', 'min_value', 'max_value']) {
      optional(string, input[key], 3000, `${path}.${key}`);
      rule(Number.isFinite(Number(input[key] ?? 0)), `${path}.${key} must hold a number`);
    }
  },
  datepicker({ initial_date }, path) {
    rule(initial_date === undefined || isDate(initial_date), `${path}.initial_date must be YYYY-MM-DD`);
  },
  datetimepicker({ initial_date_time: initial }, path) {
    const isUnixTime = Number.isInteger(initial) && String(initial).length === 10;
    rule(initial === undefined || isUnixTime, `${path}.initial_date_time must be a Unix time of 10 digits`);
  },
  file_input({ max_files = 10 }, path) {
    rule(max_files >= 1 && max_files <= 10, `${path}.max_files must be 1 to 10`);
  },
  static_select: choices,
  multi_static_select: choices,
  radio_buttons: choices,
  checkboxes: choices,
};

function element(item, allowed, path) {
  rule(allowed.includes(item?.type), `${path} has unsupported type ${item?.type}`);
  optional(string, item.action_id, 255, `${path}.action_id`);
  optional(plain, item.placeholder, 150, `${path}.placeholder`);
  const triggers = item.dispatch_action_config?.trigger_actions_on ?? [];
  rule(triggers.length === 0 || item.type.endsWith('_input'), `${path} takes no dispatch_action_config`);
  rule(
    triggers.every((one) => ['on_enter_pressed', 'on_character_entered'].includes(one)),
    `${path} has an unknown trigger`,
  );
  ELEMENTS[item.type](item, path);
}

function richPart(part, path) {
  rule(RICH_PARTS.includes(part?.type), `${path} has unsupported type ${part?.type}`);
  for (const child of list(part.elements, Infinity, `${path}.elements`)) {
    if (part.type === 'rich_text_list') {
      rule(child.type === 'rich_text_section', `${path} may only hold sections`);
      richPart(child, path);
    } else {
      rule(Object.hasOwn(RICH_LEAF_FIELD, child.type), `${path} holds unsupported type ${child.type}`);
      rule(child.type !== 'date' || Number.isInteger(child.timestamp), `${path} date needs whole seconds`);
      string(child[RICH_LEAF_FIELD[child.type]], Infinity, `${path} ${child.type} element`);
    }
  }
}

const BLOCKS = {
  section(block, path) {
    rule(block.text || block.fields, `${path} needs text or fields`);
    optional(text, block.text, 3000, `${path}.text`);
    optional(list, block.fields, 10, `${path}.fields`);
    for (const field of block.fields ?? []) text(field, 2000, `${path} field`);
    optional(element, block.accessory, CONTROLS, `${path}.accessory`);
  },
  context(block, path) {
    for (const item of list(block.elements, 10, `${path}.elements`)) text(item, 3000, `${path} element`);
  },
  actions(block, path) {
    for (const item of list(block.elements, 25, `${path}.elements`)) element(item, CONTROLS, `${path} element`);
    const ids = block.elements.map((item) => item.action_id);
    unique(ids, `${path} action_ids`);
  },
  header: (block, path) => plain(block.text, 150, `${path}.text`),
  divider() {},
  markdown: (block, path) => string(block.text, 12_000, `${path}.text`),
  rich_text(block, path) {
    for (const part of list(block.elements, Infinity, `${path}.elements`)) richPart(part, `${path} part`);
  },
  input(block, path) {
    plain(block.label, 2000, `${path}.label`);
    optional(plain, block.hint, 2000, `${path}.hint`);
    rule(!(block.dispatch_action && block.element?.type === 'file_input'), `${path} cannot dispatch a file`);
    element(block.element, INPUTS, `${path}.element`);
  },
};

/**
 * Markdown becomes a block for each heading, rule and table, and one for the text between them. The limit holds for those:
 * docs.slack.dev/reference/block-kit/blocks/markdown-block, and archestra-ai/archestra#4724.
 */
export function checkMarkdown(markdown) {
  const standsAlone = (token) => ['heading', 'hr', 'table'].includes(token?.type);
  const tokens = new Lexer().blockTokens(markdown).filter(({ type }) => type !== 'space');
  const blocks = tokens.filter((token, index) => index === 0 || standsAlone(token) || standsAlone(tokens[index - 1]));
  rule(blocks.length <= 50, `the Markdown makes ${blocks.length} blocks, over 50`);
}

export function checkBlocks(blocks, max = 50) {
  rule(Array.isArray(blocks), 'blocks must be an array');
  rule(blocks.length <= max, `${blocks.length} blocks, over ${max}`);
  for (const [index, block] of blocks.entries()) {
    const path = `blocks[${index}]`;
    rule(Object.hasOwn(BLOCKS, block?.type), `${path} has unsupported type ${block?.type}`);
    optional(string, block.block_id, 255, `${path}.block_id`);
    BLOCKS[block.type](block, path);
  }
  const ids = blocks.map((block) => block.block_id);
  unique(ids, 'block_ids');
  const markdown = blocks.reduce((sum, block) => sum + (block.type === 'markdown' ? block.text.length : 0), 0);
  must(markdown <= 12_000, 'msg_too_long', `markdown blocks total ${markdown} characters, over 12000`);
}

function checkModal(view) {
  rule(view.type === 'modal', 'view.type must be modal');
  plain(view.title, 24, 'view.title');
  optional(plain, view.submit, 24, 'view.submit');
  optional(plain, view.close, 24, 'view.close');
  optional(string, view.callback_id || undefined, 255, 'view.callback_id');
  optional(string, view.private_metadata || undefined, 3000, 'view.private_metadata');
  checkBlocks(view.blocks, 100);
  const types = view.blocks.map((block) => block.type);
  rule(!types.includes('markdown'), 'markdown blocks are for messages only');
  rule(view.submit || !types.includes('input'), 'a view with inputs needs submit');
}

export function checkView(view) {
  must(Buffer.byteLength(JSON.stringify(view)) <= 250_000, 'view_too_large', 'the view is over 250 kB');
  try {
    checkModal(view);
  } catch (error) {
    // The views methods report the same mistakes under another name.
    throw Object.assign(error, { slackError: 'invalid_arguments', violation: true });
  }
}

/** Slack makes up the ids that an app leaves out, and interactions carry them. */
export function withIds(blocks, makeId) {
  const identified = structuredClone(blocks);
  for (const block of identified) {
    block.block_id ??= makeId();
    const controls = block.type === 'actions' ? block.elements : [block.accessory ?? block.element ?? []].flat();
    for (const control of controls) control.action_id ??= makeId();
  }
  return identified;
}
