// Logging in, and choosing a password through a one-time link.
import { dialog } from "../components/dialog.js";
import { button, field, form, notice, submitButton } from "../components/parts.js";
import { brand } from "../components/shell.js";
import { api, session } from "../lib/api.js";
import { h } from "../lib/dom.js";

const gate = (title, lead, ...content) =>
  h("main.gate", h(".gate-card", brand(), h("div", h("h1", title), h("p.lead", lead)), content));

const nameField = (value) => field("Name",
  h("input", { name: "name", required: true, autocomplete: "username", autocapitalize: "none", value, readonly: !!value }));

export const newPasswordField = (label, name) => field(label,
  h("input", { name, type: "password", required: true, minlength: 8, autocomplete: "new-password" }), "At least 8 characters.");

export const passwordField = (label, name) =>
  field(label, h("input", { name, type: "password", required: true, autocomplete: "current-password" }));

export function loginPage(done) {
  async function logIn(credentials) {
    Object.assign(session, await api.post("session", credentials));
    done();
  }
  return gate("Log in", "See what your cameras found.",
    form(logIn, nameField(), passwordField("Password", "password"), submitButton("Log in")),
    h("p.hint", "First time? Follow the link that edgewatch printed when it started. Locked out? Run ",
      h("code", "edgewatch users reset NAME"), " on its machine."));
}

/** Asks over the page, which keeps the work that is on it. `giveUp` leaves that work for the login page. */
export function logInAgain(name, giveUp) {
  async function logIn(credentials) {
    Object.assign(session, await api.post("session", credentials));
    element.close();
  }
  const element = dialog("Log in again", form(logIn, h("p.muted", "Your login has ended. Your work is still here: log in, then save it."),
    nameField(name), passwordField("Password", "password"), h(".row.end", button("Discard my work", giveUp), submitButton("Log in"))));
  element.setAttribute("closedby", "none");
  element.querySelector(".dialog-head button").remove();
  element.addEventListener("keydown", (event) => event.key === "Escape" && event.preventDefault());
}

export async function welcomePage(secret, done) {
  let name;
  try {
    ({ name } = await api.post("link", { secret }));
  } catch (error) {
    return gate("This link does not work", null, notice("warn", error.message), h("a.button.primary", { href: "#/review" }, "Log in"));
  }
  async function choose(login) {
    Object.assign(session, await api.post("welcome", { secret, ...login }));
    const next = new URLSearchParams(location.hash.split("?")[1]).get("next");
    history.replaceState(null, "", `#/${next ?? "review"}`);
    done();
  }
  return gate("Welcome", name ? "Choose your password." : "Create the first login. It will be an admin.",
    form(choose, nameField(name), newPasswordField("Password", "password"), submitButton(name ? "Save and log in" : "Create login")));
}
