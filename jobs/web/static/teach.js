// The Teach page: the types that are being taught, and the form that begins a lesson.
import { get, post, reload, remove, showError } from "./api.js";
import { counted, dotted, fill, h } from "./dom.js";
import { lessonPage } from "./lesson.js";
import { panel } from "./parts.js";
import { address } from "./place.js";

const lessonAddress = (type) => address(`teach/${encodeURIComponent(type)}`);

function lessonForm(lessons, kbTypes, knownTypes) {
  const type = h("input", { required: true, maxlength: 60, list: "known-types", placeholder: "Such as SHIP", dir: "auto", autocomplete: "off", "data-focus": !lessons.length });
  const examples = h("textarea", { rows: 5, placeholder: "Three to ten, as the documents write them", dir: "auto" });
  const kbType = h("select", h("option", { value: "" }, "None"), kbTypes.map((value) => h("option", { value }, value)));
  const [button, problem] = [h("button.primary", "Start"), h("p.problem", { role: "alert", hidden: true })];
  const load = (lesson) => {
    [type.value, examples.value, kbType.value] = [lesson.type, lesson.examples.join("\n"), lesson.kb_type?.toLowerCase() ?? ""];
    examples.focus();
  };
  kbType.addEventListener("change", () => (type.value ||= kbType.value));
  const onsubmit = async (event) => {
    event.preventDefault();
    button.disabled = true;
    try {
      const lesson = await post("lessons", { type: type.value, examples: examples.value.split("\n"), kb_type: kbType.value || null });
      location.hash = lessonAddress(lesson.type);
    } catch (error) {
      fill(problem, error.message).hidden = false;
      button.disabled = false;
    }
  };
  const labelled = (label, ...control) => h("label", h("span.fine", label), control);
  const form = h(
    "form.stack.marking",
    { onsubmit },
    labelled("Type", type, h("datalist", { id: "known-types" }, knownTypes.map((value) => h("option", { value })))),
    labelled("Example names, one to a line", examples),
    kbTypes.length && labelled("Or take the KB's names of the type", kbType),
    problem,
    h("div", button),
  );
  return { form, load };
}

function lessonLine(lesson, load) {
  const { type, passages, names, examples, kb_type } = lesson;
  const about = dotted(`${counted(passages, "passage")} and ${counted(names, "name")} answered`, kb_type && `the KB's ${kb_type}`, examples.slice(0, 4).join(", "));
  return h(
    "li.row",
    h("div.grow", h("b", h("a", { href: lessonAddress(type) }, type)), h("div.fine", about)),
    h("button.small", { onclick: () => load(lesson) }, "Examples"),
    !passages && h("button.small", { onclick: () => remove("lessons", { type }).then(reload, showError) }, "Remove"),
  );
}

export async function teach(route) {
  if (route.id) return lessonPage(route);
  const [{ items, kb_types }, knownTypes] = await Promise.all([get("lessons"), get("types")]);
  const { form, load } = lessonForm(items, kb_types, knownTypes);
  return [
    h("div", h("h1", "Teach a type"), h("p.soft", "Mark its names in some stored passages, and the tagger learns to find it in the stream. That takes about half an hour.")),
    h("div.sides.teaching", items.length && panel("Lessons", h("ul.lines", items.map((lesson) => lessonLine(lesson, load)))), panel("Begin a lesson", form)),
  ];
}
