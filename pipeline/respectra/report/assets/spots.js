// Unpacks what report/spots.py packed. Masked values are NaN.

async function unpackWords(packed) {
  const text = atob(packed);
  const compressed = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) compressed[at] = text.charCodeAt(at);
  const stream = new Blob([compressed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const words = new Uint16Array(bytes.length / 2);
  for (let at = 0, word = 0; at < words.length; at++) {
    word = (word + bytes[at] + (bytes[words.length + at] << 8) - 128) & 0xffff;
    words[at] = word;
  }
  return words;
}

async function openSpots({ packed, fields }, basis) {
  const words = await unpackWords(packed);
  const signedWords = new Int16Array(words.buffer);
  const stride = fields.reduce((sum, field) => sum + field.count, 0);
  const read = {};
  let offset = 0;
  for (const { name, count, signed, fill, step } of fields) {
    const start = offset;
    const codes = signed ? signedWords : words;
    read[name] = (spot, index = 0) => {
      const code = codes[spot * stride + start + index];
      return code === fill ? NaN : code * step;
    };
    offset += count;
  }
  const fromBasis = (spot, band) =>
    basis.reduce((sum, row, index) => sum + read.coefficients(spot, index) * row[band], 0);
  return {
    reflectance: basis ? fromBasis : read.reflectance,
    uncertainty: read.uncertainty ?? (() => NaN),
    quality: read.quality,
  };
}
