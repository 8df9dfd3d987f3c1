import { get, logOut, may, send, startSession } from "./api.js";
import { ask, button, card, el, fill, table, tag, toast } from "./ui.js";

const ROLES = [
  ["viewer", "Viewer: sees sightings, nodes and reports"],
  ["ranger", "Ranger: also sees pictures and people, and deals with sightings"],
  ["administrator", "Administrator: also changes nodes, people and accounts"],
];
const newPassword = (label, required) => ({ name: "password", label, type: "password", autocomplete: "new-password", minLength: 8, required });

function addAccount(isFirst) {
  const fields = [{ name: "name", label: "Name", required: true }, { name: "role", label: "Role", options: isFirst ? ROLES.slice(-1) : ROLES }, newPassword("Password", true)];
  ask("Add an account", isFirst && "From then on everyone has to log in.", fields, "Add", (values) => {
    if (isFirst) dispatchEvent(new Event("leave"));
    return send("POST", "accounts", values);
  });
}

const columns = {
  Name: (account) => account.name,
  Role: (account) => tag(account.role),
  "": ({ id, name, role }) => el("span", { id: `account-${id}` },
    button("Edit", () => ask(name, "", [{ name: "role", label: "Role", value: role, options: ROLES }, newPassword("New password (empty keeps the old one)")],
      "Save", (values) => send("PUT", `accounts/${id}`, values))),
    button("Remove", () => ask(`Remove the account of ${name}?`, "What they did stays in the log.", [], "Remove", () => send("DELETE", `accounts/${id}`)))),
};

function ownCard({ name, role }) {
  const fields = [{ name: "old", label: "Old password", type: "password", autocomplete: "current-password", required: true }, newPassword("New password", true)];
  return card(`You are ${name}`, el("p", tag(role)), el("div.row",
    button("Change password", () => ask("Change your password", "", fields, "Change", async (values) => {
      await startSession("password", values);
      toast("Your password is changed.");
    })),
    button("Log out", () => dispatchEvent(new Event("leave")) && logOut())));
}

export function accountPage({ user }) {
  const list = el("div"), manages = may("administrator");
  return {
    body: [user.account && ownCard(user), manages && card("Accounts", list, button("Add account", () => addAccount(!user.account), "primary"))],
    update: async () => manages && fill(list, table(columns, (await get("accounts")).accounts, "There are none, so the station answers only on this computer.")),
    slow: true,
  };
}
