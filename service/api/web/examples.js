// The attention view opens on the first whose language is served, at the pronoun.
export const EXAMPLES = [
  { language: "en", sentence: "The cat didn't cross the street because it was too tired.", pronoun: "it", noun: "cat" },
  { language: "de", sentence: "Die Katze überquerte die Straße nicht, weil sie zu müde war.", pronoun: "sie", noun: "Katze" },
  { language: "fr", sentence: "Le chat n'a pas traversé le pont car il était trop fatigué.", pronoun: "il", noun: "chat" },
  { language: "es", sentence: "El gato no cruzó el puente porque lo asustó un perro.", pronoun: "lo", noun: "gato" },
];
