// The three ways to a camera's source: its URL, its address through ONVIF, and Frigate's config.
import { badge, button, field, form, segmented, submitButton } from "../components/parts.js";
import { api } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";

const plain = { autocomplete: "off", autocapitalize: "none", spellcheck: "false" };
const loginFields = () => h(".pair",
  field("User name", h("input", { name: "username", ...plain })),
  field("Password", h("input", { name: "password", type: "password", autocomplete: "new-password" })));

const byUrl = (chosen) => form(chosen,
  field("Stream or snapshot URL", h("input", { name: "source", required: true, placeholder: "rtsp://192.168.1.20/stream", inputmode: "url", ...plain }),
    "The camera's manual gives it. Its smaller sub-stream is enough."),
  loginFields(), h(".row.end", submitButton("Try it")));

function byOnvif(chosen) {
  const address = h("input", { name: "address", required: true, placeholder: "192.168.1.20", inputmode: "url", ...plain });
  const [found, streams] = [h(".row", { role: "status" }), h(".stack")];

  async function find() {
    fill(found, h("p.hint", "Asking the network…"));
    const cameras = await api.post("sources/find");
    const choice = (camera) => button(`${camera.name} ${camera.address}`, () => (address.value = camera.address), { kind: "small" });
    fill(found, cameras.length ? cameras.map(choice)
      : h("p.hint", "No camera answered. One on another network, or outside edgewatch's container, cannot: type its address."));
  }

  async function list(login) {
    fill(streams);
    const offers = await api.post("sources/onvif", login);
    const first = offers.find(({ recommended }) => recommended);
    const choice = (offer) => h("label.choice", h("input", { type: "radio", name: "offer", value: offer.offer, checked: offer === first }),
      h("span", h("strong", offer.name), ` ${offer.about} `, offer.recommended && badge("Recommended", "good")));
    fill(streams, form(chosen, h("fieldset.stack.tight", h("legend", "Streams"), offers.map(choice)), h(".row.end", submitButton("Try it"))));
    streams.querySelector("[type=submit]").focus();
  }

  return h(".stack",
    form(list, h(".pair.bottom", field("Camera's address", address), button("Find cameras", find, { icon: "search" })), found, loginFields(),
      h(".row.end", submitButton("List its streams", ""))),
    streams);
}

function fromFrigate(found) {
  const text = h("textarea", { name: "config", required: true, rows: 7, ...plain });
  const file = h("input", { type: "file", onchange: async () => (text.value = (await file.files[0]?.text()) ?? text.value) });

  async function read({ config, host, variables }) {
    const pairs = [...variables.matchAll(/(FRIGATE_\w+)\s*[=:]\s*(["']?)(.*?)\2\s*$/gm)].map(([, name, , value]) => [name, value]);
    found(await api.post("sources/frigate", { config, host, variables: Object.fromEntries(pairs) }));
  }

  return form(read,
    field("Frigate's config", text, "Paste it from Frigate's Configuration Editor, or choose the file."), field("Or its file", file),
    field("Frigate's address", h("input", { name: "host", required: true, placeholder: "192.168.1.10", ...plain })),
    field("Its variables, if it needs any", h("textarea", { name: "variables", rows: 2, placeholder: "FRIGATE_RTSP_PASSWORD=…", ...plain })),
    h(".row.end", submitButton("List its cameras")));
}

/** `chosen(source)` gets what the API takes as a source, and may throw. `found(offers)` gets Frigate's cameras; without it, that way is left out. */
export function sourceForms(chosen, found) {
  const ways = [[byUrl(chosen), "URL"], [byOnvif(chosen), "Address (ONVIF)"], found && [fromFrigate(found), "Frigate"]].filter(Boolean);
  const show = (shown) => ways.forEach(([element]) => (element.hidden = element !== shown));
  show(ways[0][0]);
  return h(".stack", segmented("How to find the camera", ways, ways[0][0], show), ways.map(([element]) => element));
}
