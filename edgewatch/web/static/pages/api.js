// The API's reference, drawn from its OpenAPI description.
import { badge, card, page, table } from "../components/parts.js";
import { api } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";

const TONES = { get: "info", post: "good", put: "warn", patch: "warn", delete: "bad" };
const DEEPEST = 3;

const prose = (text = "") => text.split("`").map((part, i) => (i % 2 ? h("code", part) : part));

export default async function apiReference() {
  const { paths, components, info } = await api.get("openapi.json");
  const resolved = (schema) => (schema.$ref ? { ...components.schemas[schema.$ref.split("/").at(-1)], ...schema, $ref: null } : schema);

  function typeOf(given) {
    const schema = resolved(given);
    if (schema.anyOf) return schema.anyOf.map(typeOf).join(" or ");
    if (schema.enum) return schema.enum.join(" | ");
    if (schema.prefixItems) return `[${schema.prefixItems.map(typeOf).join(", ")}]`;
    return schema.items ? `list of ${typeOf(schema.items)}` : (schema.format ?? schema.type ?? "any");
  }

  /** A row for each field, with those of nested objects named by their path. */
  function fields(given, prefix = "", depth = 0) {
    const schema = resolved(given);
    if (schema.anyOf) return schema.anyOf.flatMap((choice) => fields(choice, prefix, depth));
    if (schema.items) return fields(schema.items, `${prefix}[]`, depth);
    return Object.entries(depth < DEEPEST ? (schema.properties ?? {}) : {}).flatMap(([key, property]) => {
      const name = prefix ? `${prefix}.${key}` : key;
      return [{ name, schema: property, required: schema.required?.includes(key), description: property.description }, ...fields(property, name, depth + 1)];
    });
  }

  const section = (title, rows, markRequired) => rows.length > 0 && table([title, "Type", ""], rows.map(({ name, schema, required, description }) =>
    [[h("code", name), " ", markRequired && required && badge("required")], h("span.muted", typeOf(schema)), prose(description)]));
  const jsonFields = (message) => fields(message?.content?.["application/json"]?.schema ?? {});

  function endpoint({ address, method, summary, description, parameters = [], requestBody, responses }) {
    const [status, answer] = Object.entries(responses)[0];
    const body = h(".stack");
    const ontoggle = () => fill(body, h("p", prose(description)), section("Parameter", parameters, true),
      section("Body", jsonFields(requestBody), true),
      section(`Answer ${status}`, jsonFields(answer)) || h("p.hint", `Answer ${status} ${Object.keys(answer.content ?? {})}`));
    return h("details.endpoint", { ontoggle }, h("summary", badge(method.toUpperCase(), TONES[method]), h("code", address), h("span.hint", summary)), body);
  }

  const operations = Object.entries(paths).flatMap(([address, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ address, method, ...operation })));
  const example = `curl -H "Authorization: Bearer $TOKEN" ${new URL("api/items", location.href).href}`;
  return page({ title: "API", lead: info.summary, actions: h("a.button", { href: "api/openapi.json" }, "openapi.json") },
    h("pre", example),
    [...Map.groupBy(operations, ({ tags }) => tags?.[0] ?? "Other")].map(([title, group]) => card({ title }, h("div", group.map(endpoint)))));
}
