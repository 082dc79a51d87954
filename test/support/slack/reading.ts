const ENTITIES = { '&amp;': '&', '&lt;': '<', '&gt;': '>' };

export const decode = (text) => text.replace(/&(?:amp|lt|gt);/g, (entity) => ENTITIES[entity]);

function richText(node) {
  if (node.elements) {
    const separator = ['rich_text', 'rich_text_list'].includes(node.type) ? '\n' : '';
    return node.elements.map(richText).join(separator);
  }
  if (node.type === 'user') return `<@${node.user_id}>`;
  if (node.type === 'usergroup') return `<!subteam^${node.usergroup_id}>`;
  if (node.type === 'channel') return `<#${node.channel_id}>`;
  if (node.type === 'broadcast') return `<!${node.range}>`;
  if (node.type === 'emoji') return `:${node.name}:`;
  if (node.type === 'date') return node.fallback;
  return node.text ?? node.url;
}

function blockTexts(block) {
  if (block.type === 'markdown') return [block.text];
  if (block.type === 'rich_text') return [richText(block)];
  const objects = block.type === 'context' ? block.elements : [block.text, block.label, ...(block.fields ?? [])];
  return objects
    .filter((object) => object?.text)
    .map((object) => (object.type === 'mrkdwn' ? decode(object.text) : object.text));
}

export const taskTexts = (task) => [task.title, task.details, task.output].filter(Boolean);

/** What a person reads. Next to Markdown or blocks, `text` is only the notification's fallback. */
export function shownText({ plan, tasks = [], markdown, blocks = [], text = '' }) {
  const parts = [plan, ...tasks.flatMap(taskTexts), markdown, ...blocks.flatMap(blockTexts)].filter(Boolean);
  return parts.length > 0 || blocks.length > 0 ? parts.join('\n') : decode(text);
}

export function buttonsOf({ blocks = [] }) {
  return blocks.flatMap((block) =>
    (block.type === 'actions' ? block.elements : [block.accessory])
      .filter((element) => element?.type === 'button')
      .map((button) => ({ ...button, block_id: block.block_id })),
  );
}
