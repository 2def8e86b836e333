// Single-key shortcuts that stay out of the way of typing, of buttons and of the browser's own.

const REPEATING = /^(j|k|arrow|\+|-|=)/;

/** `actions` is by lower-case key; "mod+z" takes Ctrl or Cmd. They apply only while `scope` is on top. */
export function shortcuts(scope, signal, actions) {
  const onKey = (event) => {
    const top = [...document.querySelectorAll("dialog[open]")].at(-1);
    const key = (event.ctrlKey || event.metaKey ? "mod+" : "") + event.key?.toLowerCase();
    const typing = event.target.closest("input:not([type=checkbox]), textarea, select");
    const pressing = (key === "enter" || key === " ") && event.target.closest("a, button, summary, video");
    if (!actions[key] || event.altKey || typing || pressing || !scope.isConnected || (top && top !== scope)) return;
    event.preventDefault();
    // A key held a moment too long must not judge the next item too.
    if (!event.repeat || REPEATING.test(key)) actions[key](event);
  };
  addEventListener("keydown", onKey, { signal });
}
