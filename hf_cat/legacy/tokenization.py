"""A word-level tokenizer that comes close to NLTK's `word_tokenize`, and needs no NLTK."""

from collections.abc import Iterable
from dataclasses import dataclass

from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, processors
from transformers import PreTrainedTokenizerFast

PAD, UNKNOWN = "<pad>", "<unk>"

_NEGATION = r"\w+(?=n't\b)|n't\b"  # do n't
_MOSES_NEGATION = r"(?<=n)'t\b"  # don 't
_WORDS = (
    r"(?<=\w)'(?:s|re|ve|ll|d|m)\b",
    r"can(?=not\b)",
    r"\d+(?:[.,:]\d+)+",
    r"(?:[a-z]\.){2,}",
    r"\w+(?:[-/.]\w+)*",
    r"\.\.\.|--|``|''",
    r"\S",
)


@dataclass(frozen=True)
class Convention:
    """How one of the original models expects its text."""

    start: str = "<s>"
    end: str = "</s>"
    lower_case: bool = False
    moses_negation: bool = False

    @property
    def special_tokens(self) -> list[str]:
        return [self.start, PAD, self.end, UNKNOWN]

    def words_in(self, texts: Iterable[str]) -> set[str]:
        normalizer, splitter = self._normalizer(), self._splitter()
        return {
            word
            for text in texts
            for word, _ in splitter.pre_tokenize_str(normalizer.normalize_str(text))
        }

    def tokenizer(self, vocabulary: list[str]) -> PreTrainedTokenizerFast:
        ids = {word: index for index, word in enumerate(vocabulary)}
        backend = Tokenizer(models.WordLevel(ids, unk_token=UNKNOWN))
        backend.normalizer = self._normalizer()
        backend.pre_tokenizer = self._splitter()
        backend.post_processor = processors.TemplateProcessing(
            single=[self.start, "$A", self.end],
            pair=[self.start, "$A", self.end, "$B", self.end],
            special_tokens=[(token, ids[token]) for token in (self.start, self.end)],
        )
        return PreTrainedTokenizerFast(
            tokenizer_object=backend,
            bos_token=self.start,
            eos_token=self.end,
            pad_token=PAD,
            unk_token=UNKNOWN,
            split_special_tokens=True,
            model_input_names=["input_ids", "attention_mask"],
        )

    def _normalizer(self) -> normalizers.Normalizer:
        # The Penn Treebank spells opening and closing quotes `` and ''.
        steps: list[normalizers.Normalizer] = [
            normalizers.Replace(Regex(r'(?<![^\s(\[{<])"'), "``"),
            normalizers.Replace('"', "''"),
        ]
        if self.lower_case:
            steps.append(normalizers.Lowercase())
        return normalizers.Sequence(steps)

    def _splitter(self) -> pre_tokenizers.PreTokenizer:
        word = "|".join([_MOSES_NEGATION if self.moses_negation else _NEGATION, *_WORDS])
        return pre_tokenizers.Split(Regex(f"(?i:{word})"), behavior="removed", invert=True)
