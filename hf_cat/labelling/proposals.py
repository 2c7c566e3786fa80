"""Classes that the page proposes, from `discover`'s groups of the texts that have been read."""

from collections.abc import Sequence
from dataclasses import replace

from hf_cat.discovery import discovering, new_classes
from hf_cat.discovery.clustering import Clusters
from hf_cat.discovery.groups import Group
from hf_cat.labelling.advice import Advice
from hf_cat.labelling.project import Project
from hf_cat.selection.active_learner import ActiveLearner

MAX_TEXTS = 1500  # more would hold up the keys
MIN_ANSWERS, MIN_ANSWERS_A_CLASS = 20, 3  # before which every class is unfamiliar
MAX_ANSWERED_SHARE = 0.1  # of a group, or 2 texts. With more, a person has found it a class


class Proposer:
    """A group's `rows` are places among the project's texts."""

    def __init__(self, project: Project, learner: ActiveLearner) -> None:
        self._project, self._learner = project, learner
        self._examined: tuple[tuple[int, int], Clusters] | None = None

    def groups(
        self, texts: Sequence[str], most: int = discovering.MAX_CHOSEN_GROUPS
    ) -> list[Group]:
        if len(texts := texts[:MAX_TEXTS]) < discovering.MIN_TEXTS:
            return []
        clusters = self._clusters(texts, discovering.readable_count(len(texts), most))
        groups = self._described(texts, clusters, range(len(clusters.members)))
        return sorted(discovering.with_closest(groups, clusters).values(), key=lambda x: -x.size)

    def parts_of(self, number: int, read: Sequence[str], advice: Advice | None) -> list[Group]:
        """For splitting a class: groups of the texts that it is answered or guessed for."""
        project = self._project
        known = project.model_labels | project.labelled()
        texts = [project.texts[row] for row, classes in known.items() if number in classes]
        others = [text for text in read if project.place[text] not in known]
        guessed = zip(others, advice.answers(others), strict=True) if advice else ()
        texts += [text for text, (classes, _) in guessed if number in classes]
        return self.groups(
            list(filter(self._learner.has_read, texts)), discovering.MAX_CHOSEN_PARTS
        )

    def new_class(self, read: Sequence[str], advice: Advice) -> Group | None:
        texts = read[:MAX_TEXTS]
        labels = len(advice.fitted.result.data.labelled)
        if labels < max(MIN_ANSWERS, MIN_ANSWERS_A_CLASS * len(advice.numbers)):
            return None
        if (familiarity := self._learner.familiarity(advice.fitted, texts)) is None:
            return None
        key = len(texts), new_classes.groups_to_examine(len(advice.numbers), len(texts))
        if not self._examined or self._examined[0] != key:
            self._examined = key, self._clusters(texts, key[1])
        confidence = advice.confidence(self._learner.scores(advice.fitted, texts))
        far = new_classes.far_clusters(self._examined[1], familiarity, confidence)
        groups = self._described(texts, self._examined[1], far) if far else {}
        return next(filter(self.is_open, groups.values()), None)

    def is_open(self, group: Group) -> bool:
        """Whether nobody has dismissed it, or put its texts in classes."""
        project, labelled = self._project, self._project.labelled()
        answered = sum(bool(labelled.get(row)) for row in group.rows)
        dismissed = sum(project.is_marked("not new", row) for row in group.rows)
        return answered <= max(2, MAX_ANSWERED_SHARE * group.size) and 2 * dismissed < group.size

    def _clusters(self, texts: Sequence[str], count: int) -> Clusters:
        vectors = self._learner.features(texts)[:, -1].numpy()
        return Clusters.of(vectors, count, self._learner.settings.seed)

    def _described(
        self, texts: Sequence[str], clusters: Clusters, wanted: Sequence[int]
    ) -> dict[int, Group]:
        taken = [one.name for one in self._project.classes.values()]
        groups, _ = discovering.describe_clusters(texts, clusters, wanted, None, taken)
        members, place = clusters.members, self._project.place
        return {
            i: replace(x, rows=[place[texts[j]] for j in members[i]]) for i, x in groups.items()
        }
