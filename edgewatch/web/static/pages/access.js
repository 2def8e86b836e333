// One's own login, API tokens and, for admins, the users.
import { ask, dialog } from "../components/dialog.js";
import { badge, button, card, field, iconButton, page, select, table } from "../components/parts.js";
import { logOut } from "../components/shell.js";
import { toast } from "../components/toast.js";
import { api, isAdmin, path, session } from "../lib/api.js";
import { h, redraw } from "../lib/dom.js";
import { date } from "../lib/format.js";
import { toggleTheme } from "../lib/theme.js";
import { newPasswordField, passwordField } from "./login.js";

const ROLES = [["reviewer", "Reviewer"], ["admin", "Admin"]];
const nameInput = (placeholder) => h("input", { name: "name", required: true, maxlength: 100, autocomplete: "off", autocapitalize: "none", placeholder });

function showOnce(title, text, secret) {
  const input = h("input", { readonly: true, value: secret, "aria-label": title, onfocus: () => input.select() });
  // Browsers offer the clipboard only over HTTPS and on localhost.
  const copy = navigator.clipboard && button("Copy", () => navigator.clipboard.writeText(secret).then(() => toast("Copied.")), { icon: "copy" });
  dialog(title, h(".stack", h("p.muted", text), h(".pair", input, copy)));
  input.focus();
}

const showLink = ({ name, link }) =>
  showOnce(`A link for ${name}`, "Send it to them. It works once, within two days, to choose a password.", new URL(link, location.href).href);

/** A table that `rows(things, reload)` draws from what `address` lists. */
async function listing(address, draw) {
  const body = h("div");
  const reload = async () => redraw(body, draw(await api.get(address), reload));
  await reload();
  return [body, reload];
}

function ownCard() {
  const changePassword = () => ask("Change your password", [passwordField("Current password", "current"), newPasswordField("New password", "new")],
    "Change", async (change) => {
      Object.assign(session, await api.put("password", change));
      toast("Your password is changed, and your other sessions are ended. Your API tokens still work: revoke them below if they may have leaked.");
    });
  return card({
    title: session.name,
    hint: isAdmin() ? "You are an admin." : "You are a reviewer.",
    actions: [button("Change password", changePassword), button("Light or dark", toggleTheme, { icon: "moon" }), button("Log out", logOut, { icon: "leave" })],
  });
}

async function usersCard() {
  const [body, reload] = await listing("users", (users, again) => table(["Name", "Role", ""], users.map(({ name, role, has_password: ready }) => {
    const setRole = ({ target }) => api.put(path`users/${name}/role`, { role: target.value }).finally(again);
    const reset = () => ask(`Reset the login of ${name}?`, h("p.muted", "Their password, sessions and tokens stop working. You get a link for them."),
      "Reset", () => api.post(path`users/${name}/reset`).then(showLink).then(again), "danger");
    const remove = () => ask(`Remove ${name}?`, h("p.muted", "Their verdicts stay."), "Remove", () => api.delete(path`users/${name}`).then(again), "danger");
    const own = name === session.name;
    return [
      h("span", h("strong", name), " ", own && badge("You"), !ready && badge("Invited", "info")),
      select(ROLES, role, { "aria-label": `Role of ${name}`, disabled: own, onchange: setRole }),
      !own && h(".row.end", button("Reset", reset, { kind: "quiet small" }), iconButton("trash", `Remove ${name}`, remove)),
    ];
  })));
  const add = () => ask("Add a user", [field("Name", nameInput()), field("Role", select(ROLES, "reviewer", { name: "role" }))],
    "Add", (user) => api.post("users", user).then(showLink).then(reload));
  return card({ title: "Users", hint: "Reviewers give verdicts and keep rules. Admins also manage cameras, models and users.", actions: button("Add user", add, { icon: "plus" }) }, body);
}

async function tokensCard() {
  const [body, reload] = await listing("tokens", (tokens, again) => {
    const revoke = ({ id, name }) => ask(`Revoke “${name}”?`, h("p.muted", "Whatever uses it will be refused from now on."),
      "Revoke", () => api.delete(`tokens/${id}`).then(again), "danger");
    if (!tokens.length) return h("p.muted", "No tokens yet. A script needs one to use the API.");
    return table(["For", "Acts as", "Created", ""], tokens.map((token) =>
      [h("strong", token.name), token.scope ? "Reads only metrics" : token.user_name, date(token.created_at), h(".row.end", iconButton("trash", `Revoke ${token.name}`, () => revoke(token)))]));
  });
  const onlyMetrics = () => h("label.choice", h("input", { type: "checkbox", name: "metrics" }), "It reads only metrics, as Prometheus does");
  const create = () => ask("New API token", [field("What is it for?", nameInput("Home Assistant")), isAdmin() && onlyMetrics()], "Create", async (values) => {
    const { token } = await api.post("tokens", { name: values.name, metrics_only: Boolean(values.metrics) });
    showOnce("Your token", "Copy it now: it cannot be shown again. Send it as “Authorization: Bearer TOKEN”.", token);
    await reload();
  });
  const actions = [h("a.button", { href: "#/api" }, "API reference"), button("New token", create, { icon: "plus" })];
  return card({ title: "API tokens", hint: "A token can do whatever its user can, unless it reads only metrics.", actions }, body);
}

export default async function access() {
  return page({ title: "Access" }, ownCard(), await Promise.all([isAdmin() && usersCard(), tokensCard()]));
}
