import type { ToolTraits } from '../session/events.ts';

/** A tool, as far as policy cares. */
export interface KnownTool extends ToolTraits {
  name: string;
  extension: string;
  inputSchema: Record<string, unknown>;
}

/** What rules can be checked against. */
export interface Catalog {
  tools: KnownTool[];
  /** Tools that exist and are not offered, which a rule may still name. */
  hidden: string[];
  /** Why, for each extension whose tools are not known. */
  unlisted: Map<string, string>;
  /** The tool that previews each tool, and the recipe that says so, if skein.yaml does not. */
  previews: Map<string, string>;
  /** With their sub-recipes. */
  recipes: string[];
  /** Only those that can be run by name. */
  offered: string[];
  /** Those of them that lie in a folder with `define_tools: false`. */
  restricted?: string[];
}
