"""Model-written English sentences of many lengths."""

SENTENCES = [
    "Thank you.",
    "The house is wonderful.",
    "Where did you leave the keys to the cellar?",
    "Prices rose by 3.4 percent in March, far more than the central bank had expected.",
    "After two hours of debate, the council voted to close the old bridge to lorries.",
    "She said that she would not come.",
    "The museum, which reopened last spring after a long renovation, now attracts more visitors than the cathedral.",
    "Nobody was injured.",
    "Farmers in the north have asked the government for help because the harvest has failed for the second year.",
    "Please switch off the lights when you leave the room.",
    "Although the first experiments looked promising, the researchers warned that it would take at least ten years, "
    "and a great deal of money, before the new treatment could be offered to patients in ordinary hospitals, and "
    "that many similar ideas had failed in the past.",
    "Our train was late, so we missed the beginning of the concert.",
]
