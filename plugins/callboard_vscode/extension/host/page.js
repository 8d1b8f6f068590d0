// Loads one of the pages into a webview.

const path = require("node:path");
const vscode = require("vscode");

const PAGES = vscode.Uri.file(path.join(__dirname, "..", "pages"));

/**
 * This is the only HTML in the extension, and it holds no data. A page gets its data in messages,
 * and its policy refuses every other script, every connection, and any string assigned as markup.
 * @param {vscode.Webview} webview
 * @param {"chat" | "details"} name
 */
function loadPage(webview, name) {
  const folder = webview.asWebviewUri(PAGES);
  const policy = [
    "default-src 'none'",
    `style-src ${webview.cspSource}`,
    `script-src ${webview.cspSource}`,
    "require-trusted-types-for 'script'",
  ];
  webview.options = { enableScripts: true, localResourceRoots: [PAGES] };
  webview.html = `<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8">
        <meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}">
        <link rel="stylesheet" href="${folder}/style.css">
        <script type="module" src="${folder}/${name}.mjs"></script>
      </head>
      <body id="${name}"></body>
    </html>`;
}

exports.loadPage = loadPage;
