// The services that have a form of their own, and how each form becomes an address.

const part = encodeURIComponent;
const bareHost = (typed) => typed.trim().replace(/^\w+:\/\//, "").replace(/\/+$/, "");
const randomText = () => [...crypto.getRandomValues(new Uint8Array(16))].map((byte) => byte.toString(16).padStart(2, "0")).join("");

/** Each field is [name, label, attributes, hint]. `address` gives the API's `url`, or its `webhook` and `secret`. */
export const SERVICES = {
  ntfy: {
    title: "ntfy (an app for your phone)",
    fields: () => [
      ["topic", "Topic", { value: `edgewatch-${randomText().slice(0, 16)}`, pattern: "[\\w\\-]{1,64}" },
        "Subscribe to this topic in the ntfy app. Anybody who knows it can see the pictures, so keep it hard to guess."],
      ["server", "Server", { value: "ntfy.sh" }, "Begin it with http:// if your own server has no certificate."],
      ["token", "Access token", { type: "password", required: false }, "Only if the server asks for one."],
    ],
    address: ({ topic, server, token }) => ({
      url: `${/^\s*http:/i.test(server) ? "ntfy" : "ntfys"}://${bareHost(server)}/${part(topic)}?mode=private${token && `&auth=token&token=${part(token.trim())}`}`,
    }),
  },
  email: {
    title: "E-mail",
    fields: () => [
      ["to", "Send to", { type: "email", multiple: true }],
      ["from", "Send from", { type: "email" }],
      ["server", "Mail server", { placeholder: "smtp.example.org:587" }, "With its port. Port 465 uses SSL, and the others use STARTTLS."],
      ["user", "User", { required: false }],
      ["password", "Password", { type: "password", required: false }],
      ["plain", "The server has no encryption", { type: "checkbox", required: false }],
    ],
    address({ to, from, server, user, password, plain }) {
      const mode = plain ? "insecure" : bareHost(server).endsWith(":465") ? "ssl" : "starttls";
      const login = user && `&user=${part(user.trim())}&pass=${part(password)}`;
      const host = bareHost(server).replace(/:\d+$/, "");
      return { url: `${plain ? "mailto" : "mailtos"}://${bareHost(server)}?smtp=${part(host)}&mode=${mode}&from=${part(from)}&to=${part(to)}${login}` };
    },
  },
  telegram: {
    title: "Telegram",
    fields: () => [["token", "Bot token", { type: "password" }, "BotFather gives it to you when you create a bot."], ["chat", "Chat ID", {}]],
    address: ({ token, chat }) => ({ url: `tgram://${token.trim()}/${part(chat.trim())}` }),
  },
  pushover: {
    title: "Pushover",
    fields: () => [["user", "User key", { type: "password" }], ["token", "Application token", { type: "password" }]],
    address: ({ user, token }) => ({ url: `pover://${part(user.trim())}@${part(token.trim())}` }),
  },
  apprise: {
    title: "Slack, Discord, Teams or another service",
    fields: () => [["url", "Address", { type: "password" }, "An Apprise URL. The webhook address that Slack or Discord gives you works as it is."]],
    address: ({ url }) => ({ url }),
  },
  webhook: {
    title: "A webhook (for your own program)",
    fields: () => [
      ["webhook", "Address", { type: "url" }, "It begins with http:// or https://."],
      ["secret", "Signing secret", { value: randomText(), minlength: 16 }, "Copy it into your program now. It cannot be shown again."],
    ],
    address: ({ webhook, secret }) => ({ webhook, secret }),
  },
};
