const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const server = { command: workspace.getConfiguration("weft").get("path"), args: ["lsp"] };
  const documentSelector = [{ scheme: "file", language: "weft" }];
  client = new LanguageClient("weft", "Weft", server, { documentSelector });
  return client.start();
};

exports.deactivate = () => client?.stop();
