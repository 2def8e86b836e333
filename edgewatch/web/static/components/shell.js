// The menu around every page.
import { api, forgetLogin, poll, refreshSession, session } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { clock } from "../lib/format.js";
import { toggleTheme } from "../lib/theme.js";
import { routes } from "../routes.js";
import { dialog } from "./dialog.js";
import { icon } from "./icon.js";
import { iconButton, notice } from "./parts.js";

export const brand = () => h(".brand", h("img", { src: "static/logo.svg", alt: "" }), "edgewatch");

export async function logOut() {
  await api.delete("session");
  forgetLogin();
}

export function shell() {
  const life = new AbortController();
  const waiting = h("span.waiting");
  const links = routes.filter((route) => route.nav).map((route) =>
    h("a", { href: `#/${route.path}`, class: route.daily ? "" : "rare" }, icon(route.nav), h("span", route.title), route.path === "review" && waiting));
  const showRare = () => {
    const rare = links.filter((link) => link.matches(".rare")).map((link) => link.cloneNode(true));
    const element = dialog("More pages", h(".more-pages", { onclick: () => element.close() }, rare));
  };
  const more = h("button.more", { type: "button", onclick: showRare }, icon("more"), h("span", "More"));
  const main = h("main", { tabindex: -1 });
  const account = h(".account", h(".who", h("strong", session.name), h("span", session.role)),
    iconButton("moon", "Switch between light and dark", toggleTheme), iconButton("leave", "Log out", logOut));

  async function countWaiting() {
    const { total } = await api.get("items", { limit: 1 });
    waiting.textContent = total > 999 ? "999+" : total || "";
  }
  addEventListener("queue-changed", countWaiting, { signal: life.signal });
  poll(15, life.signal, countWaiting);
  countWaiting();

  const silence = h(".silence", { role: "alert" });
  let heard = Date.now();
  poll(5, life.signal, async () => {
    await refreshSession();
    heard = Date.now();
    fill(silence);
  }, () => session.name && !silence.firstChild && fill(silence,
    notice("bad", h("strong", "edgewatch is not answering. "), `This page is as it was at ${clock(heard)}, and the cameras may not be watched.`)));

  return {
    element: h(".shell", h("aside.menu", brand(), h("nav", { "aria-label": "Pages" }, links, more), account), h(".content", silence, main)),
    mark: (path) => links.forEach((link) => (link.ariaCurrent = link.hash === `#/${path}` ? "page" : null)),
    show(page) {
      main.replaceChildren(page);
      main.scrollTo(0, 0);
      main.focus({ preventScroll: true });
    },
    close: () => life.abort(),
  };
}
