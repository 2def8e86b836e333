// Shows the login or the page that the address names.
import { empty } from "./components/parts.js";
import { shell } from "./components/shell.js";
import { toast } from "./components/toast.js";
import { api, session } from "./lib/api.js";
import { h } from "./lib/dom.js";
import { applyTheme } from "./lib/theme.js";
import { unsavedWork } from "./lib/unsaved.js";
import { logInAgain, loginPage, welcomePage } from "./pages/login.js";
import { findRoute } from "./routes.js";

let visit = new AbortController();
let frame = null;

async function show() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  const secret = location.hash.match(/^#\/welcome\/([\w-]+)/)?.[1];
  if (secret || !session.name) {
    closeFrame();
    document.title = "Log in · edgewatch";
    document.body.replaceChildren(secret ? await welcomePage(secret, show) : loginPage(show));
    document.querySelector("input:not([readonly])")?.focus();
    return;
  }
  if (!frame) document.body.replaceChildren((frame = shell()).element);
  let page;
  try {
    const { route, params, query } = findRoute(location.hash);
    document.title = `${params.name ?? route.title} · edgewatch`;
    frame.mark(route.under ?? route.path);
    page = await (await import(`./pages/${route.page}.js`)).default({ params, query, signal });
  } catch (error) {
    page = empty("warning", "This page cannot be shown", error.message, h("a.button", { href: "#/review" }, "Go to Review"));
  }
  if (!signal.aborted) frame.show(page);
}

function closeFrame() {
  frame?.close();
  frame = null;
}

/** A page that asks to be shown again sends this event with no `oldURL`. */
function onHashChange({ oldURL }) {
  const work = unsavedWork();
  if (!work) return show();
  if (!oldURL) return;
  history.pushState(null, "", oldURL);
  work.confirm(() => history.back());
}

// Whatever a handler does not catch is told to the person.
addEventListener("unhandledrejection", ({ reason }) => {
  if (reason.name !== "AbortError" && reason.status !== 401) toast(reason.message, { tone: "bad" });
});
addEventListener("hashchange", onHashChange);
addEventListener("logged-out", ({ detail: name }) => (unsavedWork() ? logInAgain(name, show) : show()));
addEventListener("login-changed", () => unsavedWork() || (closeFrame(), show()));
applyTheme();
Object.assign(session, await api.get("session").catch(() => ({})));
show();
