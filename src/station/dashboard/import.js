// A spreadsheet is first tried, and stored only when the user has seen what it would change.
import { send } from "./api.js";
import { plural } from "./format.js";
import { ask, button, el, tell, toast } from "./ui.js";

const LARGEST_FILE = 2 << 20;
const list = (texts, tone = "plain") => texts.length > 0 && el(`ul.lines.${tone}`, texts.map((text) => el("li", text)));

function review({ errors, notes, changes, added, removed }, store) {
  if (errors.length) return tell(`${plural(errors.length, "mistake")}; nothing was changed`, list(errors, "error"), list(notes, "warn"));
  if (!changes.length) return tell("Nothing would change", list(notes, "warn"));
  const summary = `${added} added, ${changes.length - added - removed} changed, ${removed} removed`;
  return ask("Nothing is stored yet", el("div", el("p", `This file would give: ${summary}.`), list(notes, "warn"), list(changes)), [], "Import",
    async () => {
      await store();
      toast(summary);
    });
}

export function importButton(table, columns, ...moreFields) {
  const file = { name: "file", label: "An .xlsx file, or a spreadsheet saved as CSV UTF-8", type: "file", required: true };
  return button("Import", () =>
    ask(`Import ${table}`, `Columns: ${columns}.`, [file, ...moreFields], "Check the file", async (values) => {
      if (values.file.size > LARGEST_FILE) throw new Error("The file is over the limit of 2 MiB.");
      const bytes = new Blob([await values.file.arrayBuffer()]); // what was checked, even if the file is saved again
      const upload = (preview) => send("POST", `import/${table}?replace=${values.replace ? 1 : 0}&preview=${preview}`, bytes);
      const report = await upload(1).catch((error) => (error.answer?.errors ? error.answer : Promise.reject(error)));
      review(report, () => upload(0));
    }));
}
