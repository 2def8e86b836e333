// Light or dark. It follows the system until the person chooses.

export function applyTheme() {
  document.documentElement.style.colorScheme = localStorage.getItem("edgewatch-theme") ?? "";
}

export function toggleTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  if ((localStorage.getItem("edgewatch-theme") ?? system) !== system) localStorage.removeItem("edgewatch-theme");
  else localStorage.setItem("edgewatch-theme", system === "dark" ? "light" : "dark");
  applyTheme();
}
