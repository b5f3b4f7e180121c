// Builds a form from the server's description. Text reaches the page only as text nodes.

const CHAT = "/v1/chat/completions";
const MOST_SHOWN = 20000;
const byId = (id) => document.getElementById(id);
const state = { paths: {}, messages: [], request: null };

function append(parent, tag, properties) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

async function ask(path, options = {}) {
  const headers = { "Content-Type": "application/json" };
  if (byId("key").value) headers.Authorization = `Bearer ${byId("key").value.trim()}`;
  // A relative path also works behind a proxy's prefix.
  const response = await fetch(`.${path}`, { ...options, headers });
  if (response.status === 401) byId("unlock").hidden = false;
  if (!response.ok) throw new Error((await response.json()).error.message);
  return response;
}

async function* eventsOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", part; !(part = await reader.read()).done; ) {
    const events = (rest + part.value).split("\n\n");
    rest = events.pop();
    for (const data of events.map((event) => event.slice("data: ".length))) {
      if (data === "[DONE]") return;
      const event = JSON.parse(data);
      if (event.error) throw new Error(event.error.message);
      yield event;
    }
  }
}

function clear() {
  state.request?.abort();
  state.messages = [];
  byId("log").replaceChildren();
  byId("error").textContent = "";
}

function showRoute() {
  clear();
  const path = byId("route").value;
  const { summary, requestBody } = state.paths[path].post;
  const example = requestBody.content["application/json"].schema.examples?.[0];
  const fields = path === CHAT ? { message: "" } : (example ?? { "": {} });
  byId("summary").textContent = summary;
  byId("inputs").replaceChildren();
  for (const [name, value] of Object.entries(fields)) {
    const isText = typeof value === "string";
    const title = isText ? name : `${name || "The body"}, as JSON`;
    const label = append(byId("inputs"), "label", { textContent: title });
    const box = append(label, "textarea", { name, rows: isText ? 3 : 1 });
    box.value = isText ? value : JSON.stringify(value);
    box.dataset.form = isText ? "text" : "json";
  }
}

function readForm() {
  const entries = [...byId("inputs").querySelectorAll("textarea")].map((box) => [
    box.name,
    box.dataset.form === "text" ? box.value : JSON.parse(box.value),
  ]);
  const body = Object.fromEntries(entries);
  return body[""] ?? body;
}

async function stream(post, body, shown) {
  for await (const { choices } of eventsOf(await post({ ...body, stream: true }))) {
    shown.append(choices[0].delta?.content ?? choices[0].text);
    shown.scrollIntoView({ block: "nearest" });
  }
}

async function chat(post, content) {
  const history = state.messages;
  const question = { role: "user", content };
  append(byId("log"), "div", { className: "user", textContent: content });
  byId("inputs").querySelector("textarea").value = "";
  const shown = append(byId("log"), "div", { className: "assistant" });
  try {
    await stream(post, { messages: [...history, question] }, shown);
  } finally {
    if (shown.textContent) history.push(question, { role: "assistant", content: shown.textContent });
    else shown.remove();
  }
}

async function send() {
  const path = byId("route").value;
  const body = readForm();
  const { signal } = (state.request = new AbortController());
  const post = (json) => ask(path, { method: "POST", body: JSON.stringify(json), signal });
  if (path === CHAT) return chat(post, body.message);
  byId("log").replaceChildren();
  if (path === "/v1/completions") return stream(post, body, append(byId("log"), "div"));
  const text = JSON.stringify(await (await post(body)).json(), null, 2);
  const textContent = text.length > MOST_SHOWN ? `${text.slice(0, MOST_SHOWN)}\n…` : text;
  append(byId("log"), "div", { className: "json", textContent });
}

async function load() {
  const { info, paths } = await (await ask("/openapi.json")).json();
  state.paths = paths;
  document.title = byId("model").textContent = info.title;
  const rank = (path) => [CHAT, "/v1/", "/predict/", "/"].findIndex((p) => path.startsWith(p));
  const routes = Object.keys(paths).filter((path) => paths[path].post);
  routes.sort((one, other) => rank(one) - rank(other));
  byId("route").replaceChildren(...routes.map((path) => new Option(path)));
  byId("unlock").hidden = true;
  byId("ask").hidden = false;
  showRoute();
}

async function attempt(action, event) {
  event?.preventDefault();
  byId("error").textContent = "";
  byId("send").disabled = true;
  byId("stop").disabled = false;
  try {
    await action();
  } catch (error) {
    if (error.name !== "AbortError") byId("error").textContent = error.message;
  }
  byId("send").disabled = false;
  byId("stop").disabled = true;
}

byId("unlock").onsubmit = (event) => attempt(load, event);
byId("ask").onsubmit = (event) => attempt(send, event);
byId("route").onchange = showRoute;
byId("clear").onclick = clear;
byId("stop").onclick = () => state.request?.abort();
byId("inputs").onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  byId("send").click();
};
attempt(load);
