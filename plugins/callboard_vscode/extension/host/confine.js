// Which files "Apply to workspace" may write.

const fs = require("node:fs");
const path = require("node:path");

/**
 * Returns the file that a name means within a folder, or throws the reason why it is refused.
 * @param {string} folder
 * @param {string} name
 */
function confine(folder, name) {
  if (!name || /[\\/]$|\p{C}/u.test(name)) throw new Error("Write the path of a file.");
  const file = path.resolve(folder, name);
  const inside = path.relative(fs.realpathSync.native(folder), resolveLinks(file));
  const parts = inside.split(path.sep);
  if (parts[0] === ".." || path.isAbsolute(inside)) {
    throw new Error(`${name} is outside the workspace folder.`);
  }
  // Windows ignores case and trailing dots, and a hook in there runs with no further question.
  if (parts.some((part) => /^\.git[. ]*$/i.test(part))) throw new Error(`${name} belongs to Git.`);
  if (fs.existsSync(file) && !fs.statSync(file).isFile()) throw new Error(`${name} is not a file.`);
  return file;
}

/**
 * Resolves the links of a path whose end may not exist yet.
 * @param {string} file
 * @returns {string}
 */
function resolveLinks(file) {
  const parent = path.dirname(file);
  if (fs.existsSync(file) || parent === file) return fs.realpathSync.native(file);
  const resolved = resolveLinks(parent);
  if (fs.existsSync(resolved) && !fs.statSync(resolved).isDirectory()) {
    throw new Error(`${path.basename(parent)} is not a folder.`);
  }
  if (fs.lstatSync(file, { throwIfNoEntry: false })) {
    throw new Error(`${path.basename(file)} is a link that leads nowhere.`);
  }
  return path.join(resolved, path.basename(file));
}

exports.confine = confine;
