"""Wang's similarity from its definition. A graph maps each term to {parent: weight}."""

import numpy as np


def s_values(graph, term):
    values = {term: 1.0}
    for parent, weight in graph[term].items():
        for ancestor, value in s_values(graph, parent).items():
            values[ancestor] = max(values.get(ancestor, 0), weight * value)
    return values


def term_similarity(one, other):
    return sum(one[term] + other[term] for term in one.keys() & other.keys()) / (
        sum(one.values()) + sum(other.values())
    )


def depth(graph, term):
    return 1 + min((depth(graph, parent) for parent in graph[term]), default=-1)


def mean_similarity(graph, term_lists):
    values = {term: s_values(graph, term) for terms in term_lists for term in terms}

    def mean(own, other):
        return np.mean([term_similarity(values[s], values[t]) for s in own for t in other]) if own and other else 0

    return np.array([[mean(own, other) for other in term_lists] for own in term_lists])
