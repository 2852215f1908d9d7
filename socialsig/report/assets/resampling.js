// The intervals of study/resampling.py, draw for draw. A group's points are a Map from recording to value.

const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

function quantile(values, share) {
  const sorted = Float64Array.from(values).sort();
  const place = share * (sorted.length - 1);
  const below = sorted[Math.floor(place)];
  return below + (sorted[Math.ceil(place)] - below) * (place % 1);
}

function resampledMeans(points, names, seed, resamples) {
  const values = names.map((name) => points.get(name));
  let state = seed;
  return Array.from({ length: resamples }, () => {
    let sum = 0, count = 0;
    for (let draw = 0; draw < values.length; draw++) {
      let bits = (state = (state + 0x6d2b79f5) | 0);
      bits = Math.imul(bits ^ (bits >>> 15), bits | 1);
      bits ^= bits + Math.imul(bits ^ (bits >>> 7), bits | 61);
      const value = values[((bits ^ (bits >>> 14)) >>> 0) % values.length];
      if (value !== undefined) [sum, count] = [sum + value, count + 1];
    }
    return sum / count;
  });
}

// Of one group's mean, or of the first's less the second's.
function interval(groups, { tails, limits }) {
  const tail = tails[Math.min(...groups.map((points) => points.size))];
  if (tail === undefined || groups.every((points) => new Set(points.values()).size === 1)) return [NaN, NaN];
  const names = [...new Set(groups.flatMap((points) => [...points.keys()]))];
  const apart = names.length === groups.reduce((count, points) => count + points.size, 0);
  const [first, second] = groups.map((points, seed) =>
    resampledMeans(points, apart ? [...points.keys()] : names, apart ? seed : 0, limits.resamples));
  const drawn = first.map((value, place) => value - (second ? second[place] : 0)).filter(Number.isFinite);
  return [quantile(drawn, tail), quantile(drawn, 1 - tail)];
}
