// Finds the name of the file that a block of code is meant for.

/** Each group has the names of a language on a fence, and the endings of its files. */
const LANGUAGES = `
  python py python3 pyi pyw, javascript js jsx mjs cjs typescript ts tsx mts cts vue svelte,
  csharp cs c# csx razor cshtml, fsharp fs fsx, vb, java, kotlin kt kts, groovy gradle, scala sbt,
  c h cpp c++ cc cxx hpp, go golang, rust rs, ruby rb, php, swift, dart, lua, perl pl, r,
  elixir ex exs, haskell hs, sql, shell sh bash zsh console, powershell ps1 psm1, bat cmd,
  html htm xml xaml svg csproj props razor cshtml vue svelte, css scss sass less,
  json jsonc jsonl, yaml yml, toml ini cfg conf properties, markdown md mdx, rst, csv, txt,
  terraform tf hcl, proto protobuf, graphql gql, dockerfile docker, makefile make mk`
  .split(",")
  .map((group) => group.trim().split(" "));
/** These name a language only: `System.Console` is no file. */
const NO_ENDING =
  /^(?:python|javascript|typescript|console|shell|docker|make|markdown|properties)$/;
const WHOLE_NAME =
  /^(?:(?:Docker|Make|Gem|Rake|Proc|Jenkins)file|\.env(?:\.\w+)?|\.\w+(?:ignore|rc|config))$/;
const PRODUCT = /^(?:node|vue|next|nuxt|react|express|three|d3|chart|angular|nest)\.js$/i;

const NAME = String.raw`(?<name>[\p{L}\p{N}_./\\@\[\]-]*[\p{L}\p{N}])`;
const QUOTED = String.raw`[*\x60"']*${NAME}(?![\p{L}\p{N}_(/\\-]|\.\w|://)[*\x60"']*`;
const pattern = (/** @type {string} */ source) => new RegExp(source, "giu");

const ON_FENCE = pattern(String.raw`(?:^|[\s:=])${QUOTED}\s*$`);
const COMMENT = String.raw`^\s*(?://|#|--|/\*|<!--) *`;
const IN_COMMENT = pattern(String.raw`${COMMENT}${NAME} *(?:\*/|-->)?$`);
const LABELLED = pattern(String.raw`(?:${COMMENT}|^\W*)(?:file|filename|path)\**:\** *${QUOTED}`);
const SAVED = pattern(
  String.raw`(?:\bsave\b[^.:\x60]{0,40}? (?:as|to|in)|\bfile,? (?:named|called))\s+${QUOTED}`,
);
const PLACED = pattern(
  String.raw`\b(?:in|into|to|create|update|updated|edit|replace|file|here is|here's)\s+(?:(?:the|your|an?|new)\s+)*${QUOTED}`,
);
const LEADING = pattern(String.raw`^(?:#+ |\d+[.)] |[-*] )*(?:the )?${QUOTED}`);
const TRAILING = pattern(String.raw`[\s(](?=[*\x60])${QUOTED}\)?:\**$`);

/**
 * Returns the path that a block is given, in any of the places where models put one.
 * @param {string} language
 * @param {string} fence What follows the marks that open the block.
 * @param {string} firstLine
 * @param {string} above The line of prose before the block.
 */
export function pathOf(language, fence, firstLine, above) {
  return (
    namesIn(fence, ON_FENCE).find((name) => isPath(name) && name !== language) ??
    [firstLine, above].flatMap((line) => namesIn(line, LABELLED)).find(isPath) ??
    namesIn(firstLine, IN_COMMENT).find((name) => isFileOf(language, name)) ??
    savedAs(language, above) ??
    namesIn(above, PLACED, LEADING, TRAILING).find((name) => isFileOf(language, name))
  );
}

/**
 * Returns the path in a sentence such as "Save this as util.py", which may also follow its block.
 * @param {string} language
 * @param {string} sentence
 */
export function savedAs(language, sentence) {
  return namesIn(sentence, SAVED).find((name) => isPath(name) && !contradicts(language, name));
}

/**
 * @param {string} text
 * @param {RegExp[]} patterns
 */
function namesIn(text, ...patterns) {
  return patterns.flatMap((each) =>
    [...text.matchAll(each)].map(({ groups }) => groups?.name ?? ""),
  );
}

/**
 * Whether a word that is said to be a file can be one.
 * @param {string} name
 */
function isPath(name) {
  return /\.[a-z]\w*$/i.test(name) || WHOLE_NAME.test(baseOf(name));
}

/**
 * Whether a word that is only mentioned is a file of this language, and not `os.path` or Node.js.
 * @param {string} language
 * @param {string} name
 */
function isFileOf(language, name) {
  if (!isPath(name) || PRODUCT.test(name) || contradicts(language, name)) return false;
  const ending = endingOf(name);
  const isKnown = ending === language || (groupsOf(ending).length > 0 && !NO_ENDING.test(ending));
  return (
    isKnown || WHOLE_NAME.test(baseOf(name)) || (/[\\/]/.test(name) && !groupsOf(language).length)
  );
}

/**
 * "Run `app.py`:" above a shell command does not name that command's file.
 * @param {string} language
 * @param {string} name
 */
function contradicts(language, name) {
  const [ofBlock, ofFile] = [groupsOf(language.toLowerCase()), groupsOf(endingOf(name))];
  return ofBlock.length > 0 && ofFile.length > 0 && !ofBlock.some((each) => ofFile.includes(each));
}

/** @param {string} word */
function groupsOf(word) {
  return LANGUAGES.filter((group) => group.includes(word));
}

/** @param {string} name */
function baseOf(name) {
  return name.replace(/.*[\\/]/, "");
}

/** @param {string} name */
function endingOf(name) {
  const base = baseOf(name);
  return WHOLE_NAME.test(base) ? base.toLowerCase() : base.replace(/.*\./, "");
}
