// Finds what was searched for in the script as it is shown: in words, names, remarks and tags, and across lines.

/** Without case, accents, apostrophes or other marks. */
const folded = (text) =>
  text.normalize("NFKD").toLowerCase().replace(/[\p{M}'’‘ʼ`´]/gu, "").replace(/[^\p{L}\p{N}]+/gu, " ").trim().replace(UNSPACED, "");

const wantedText = () => folded(state.q) || state.q.trim();
const plainOf = (token) => (folded(state.q) ? (token.plain ??= folded(token.text)) : token.text);

/** Each run of `tokens` in which the query stands. */
function runsIn(tokens) {
  const [wanted, kept, starts, runs] = [wantedText(), tokens.filter(plainOf), [], []];
  let text = "";
  let last = "";
  for (const token of kept) {
    const plain = plainOf(token);
    text += `${last} ${plain[0]}`.replace(UNSPACED, "").includes(" ") ? " " : "";
    starts.push(text.length);
    text += plain;
    last = plain.at(-1);
  }
  for (let at = text.indexOf(wanted); at >= 0; at = text.indexOf(wanted, at + wanted.length)) {
    runs.push(kept.slice(countUpTo(starts, at) - 1, countUpTo(starts, at + wanted.length - 1)));
  }
  return runs;
}

/** What `search` gave for the lines in sight, and how many more matches the filters hide. */
let found = { hits: [], tokens: new Set(), rows: new Set(), hidden: 0 };

/** The matches in `rows` in time order, the tokens that they cover, and the rows that those stand in. */
function search(rows) {
  const spoken = wantedText() ? rows.filter((row) => row.line.talk.length) : [];
  const byPerson = [...people, undefined].map((person) => spoken.filter((row) => row.line.person === person));
  // A phrase can run on in the next line, or in the speaker's own next line after someone's "mm-hm".
  const sequences = [...rows.map((row) => row.tokens), ...[spoken, ...byPerson].map((own) => own.flatMap((row) => row.line.words))];
  const runs = wantedText() ? sequences.flatMap(runsIn) : [];
  const tokens = new Set(runs.flat());
  return {
    hits: [...new Set(runs.map((run) => run[0]))].sort((one, other) => one.start - other.start),
    tokens,
    rows: new Set(rows.filter((row) => tokens.size && row.tokens.some((token) => tokens.has(token)))),
  };
}

const tokensOf = (text, start, cue) => text.split(/\s+/).filter(Boolean).map((word) => ({ text: word, start, cue }));

/** `tokens` as nodes, with those among `matched` marked. */
function marked(tokens, matched = found.tokens) {
  if (!tokens.some((token) => matched.has(token))) return [joined(tokens)];
  return tokens.flatMap((token, place) => {
    const space = place && joined(tokens.slice(place - 1, place + 1)).length > tokens[place - 1].text.length + token.text.length;
    const [, before, word, after] = token.text.match(/^(\p{P}*)(.+?)(\p{P}*)$/su);
    return [space ? " " : "", ...(matched.has(token) ? [before, element("mark", "", word), after] : [token.text])];
  });
}
