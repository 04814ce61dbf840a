// A text with its mentions highlighted, beside the reasons for the chosen one.
import { fill, h, onKeys, percent } from "./dom.js";
import { badges, entityLink, isLive, summary, tone } from "./parts.js";

const DOUBTFUL = 0.7;
const OUTCOMES = {
  kb: "It was the likeliest background entity, and likely enough to link.",
  new: "No background entity was likely enough, and it matched this one of the NEW-KB.",
  nil: "No known entity was likely enough, so it starts a new one.",
  none: "No known entity was likely enough, and the tagger doubted that it is a name.",
};
const SIGNALS = {
  same_key: (value) => (value ? "has exactly this name" : "does not have exactly this name"),
  name_cosine: (value) => `name similarity ${value}`,
  context_cosine: (value) => `fit of the passage ${value}`,
  definition_cosine: (value) => `fit of what the text says it is ${value}`,
  learnt_count: (value) => value && `called so in ${value} labelled documents`,
};

const toneOf = (mention) => (mention.mention_id === null && mention.outcome === "nil" ? "new" : tone(mention.entity_id));

/** Offsets count code points, and JavaScript's count UTF-16 units. Where mentions overlap, the shortest shows. */
function highlight(text, mentions, choose) {
  const points = Array.from(text);
  const owners = new Array(points.length);
  const longestFirst = mentions.toSorted((a, b) => b.end - b.start - (a.end - a.start));
  for (const mention of longestFirst) owners.fill(mention, mention.start, mention.end);
  const [nodes, marks] = [[], []];
  for (let start = 0, end = 1; end <= points.length; end++) {
    if (end < points.length && owners[end] === owners[start]) continue;
    const [words, mention] = [points.slice(start, end).join(""), owners[start]];
    const node = mention ? h(`mark.${toneOf(mention)}`, { onclick: () => choose(mention) }, words) : words;
    if (mention) {
      node.classList.toggle("doubtful", mention.confidence < DOUBTFUL && !mention.correction);
      marks.push([node, mention]);
    }
    nodes.push(node);
    start = end;
  }
  return { nodes, marks };
}

function reason(mention, entities) {
  if (mention.correction) return `A person decided this, in correction ${mention.correction}.`;
  if (mention.first_entity_id !== mention.entity_id) {
    const first = entities[mention.first_entity_id];
    return ["It first went to ", first ? entityLink(first) : "no entity", " and was moved later; its entity's history says why."];
  }
  if (mention.signals.correction) return `It follows correction ${mention.signals.correction}, which was about this name.`;
  return OUTCOMES[mention.outcome];
}

function explain(mention, entities, tools) {
  const entity = entities[mention.entity_id];
  const candidate = ([id, chance]) => {
    const other = entities[id];
    const offer = tools && other && isLive(other) && id !== mention.entity_id && tools.offer(mention, other);
    const name = other ? [entityLink(other), " ", badges(other)[0]] : id;
    return h("li.row", h("span.grow", name), offer, h("meter", { value: chance }), h("span.fine", percent(chance)));
  };
  const candidates = mention.candidates.filter(([, chance], at) => at < 3 || chance >= 0.01);
  const signals = Object.entries(mention.signals).map(([name, value]) => SIGNALS[name]?.(value)).filter(Boolean);
  const about = [mention.type, mention.name !== mention.text && `read as “${mention.name}”`, `${percent(mention.confidence)} sure`];
  return [
    h("div", h("h2", `“${mention.text}”`), h("div.fine", about.filter(Boolean).join(" · "))),
    entity ? summary(entity) : h("b", toneOf(mention) === "new" ? "An entity not met before" : "No entity"),
    h("div", reason(mention, entities)),
    tools?.actions(mention),
    candidates.length && h("div", h("h2", "Candidates"), h("ul.lines", candidates.map(candidate))),
    signals.length && h("div.fine", `The likeliest in the KB: ${signals.join("; ")}.`),
  ];
}

/** `tools`, for a stored document, has `chosen(mention)`, `offer(mention, entity)` and `actions(mention)`. */
export function annotated({ text, mentions, entities }, signal, tools, firstId) {
  const explanation = h("aside.card.stack.explanation", h("span.soft", "No mention was found in this text."));
  const { nodes, marks } = highlight(text, mentions, choose);
  let at = 0;
  function choose(mention) {
    at = mentions.indexOf(mention);
    for (const [node, own] of marks) {
      node.classList.toggle("chosen", own === mention);
      node.classList.toggle("kin", own.entity_id !== null && own.entity_id === mention.entity_id);
    }
    fill(explanation, explain(mention, entities, tools));
    tools?.chosen(mention);
  }
  const reveal = () => marks.find(([, own]) => own === mentions[at])?.[0].scrollIntoView({ block: "nearest" });
  const move = (step) => () => {
    choose(mentions.at((at + step) % mentions.length));
    reveal();
  };
  if (mentions.length) {
    choose(mentions.find((each) => each.mention_id === firstId) ?? mentions[0]);
    onKeys({ arrowright: move(1), arrowleft: move(-1) }, signal);
    if (firstId) requestAnimationFrame(reveal);
  }
  const key = (style, label) => h(`span.badge.${style}`, label);
  const legend = h("div.row.fine", key("kb", "KB"), key("new", "new"), "Dotted: in doubt. Click a mention, or use ← and →.");
  return h("div.columns", h("div.card.stack", h("div.text", { dir: "auto" }, nodes), legend), explanation);
}
