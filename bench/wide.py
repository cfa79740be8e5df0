"""Every public call, at shapes drawn from a seed so that none is tuned to."""

from functools import partial

import numpy as np

from bench import compiled, contests, everyday, harness, modellers, modern, newer_calls, replicas

OTHER_KINDS = ["dense Hebb", "float64", "Storkey", "projection", "perceptron"]


def rows(seed):
    rng = np.random.default_rng(seed)

    def near(n):
        return max(1, round(n * rng.uniform(0.8, 1.25)))

    def shape(size, load):
        size = max(16, min(near(size), 10**6))
        return size, near(load * size)

    def row(label, contest, *arguments, names="NPB", **options):
        words = [a for a in arguments if isinstance(a, str)]
        numbers = [a for a in arguments if not isinstance(a, str)]
        described = [f"{name}={n}" for name, n in zip(names, numbers, strict=False)]
        name = ", ".join([label, *words, *options.values(), *described]).lstrip(", ")
        return name, 2, partial(contest, *arguments, **options)

    for size, load in [(16, 0.1), (200, 0.1), (200, 1.5), (1500, 0.001), (1500, 0.1), (500, 20)]:
        for batch in (1, 2, 7, 100, 20_000):
            yield row("present", contests.present, "Hebb", *shape(size, load), batch)
    for size, load, batch in [
        (30_000, 0.03, 1),
        (30_000, 0.03, 100),
        (1e6, 1e-4, 1),
        (1e6, 1e-4, 7),
    ]:
        yield row("present", contests.present, "Hebb", *shape(size, load), batch)
    for holder in everyday.HOLDERS:
        for size, batch in [(60, 1), (3000, 1), (700, 100)]:
            yield row("present", everyday.present_held, holder, *shape(size, 0.1), batch)
    for kind in OTHER_KINDS:
        for size, batch in [(50, 1), (400, 1), (1500, 1), (1500, 7), (1500, 100)]:
            yield row("present", contests.present, kind, *shape(size, 0.1), batch)
    for batch in (1, 7, 100):
        yield row("present", contests.present, "projection", *shape(65_000, 0.0015), batch)

    for kind, methods in [
        ("Hebb", ["fields", "energy", "overlaps"]),
        ("float64", ["fields", "energy"]),
        ("projection", ["fields", "energy"]),
    ]:
        for method in methods:
            for size, batch in [(60, 1), (2000, 1), (2000, 100)]:
                yield row("", everyday.measure, method, kind, *shape(size, 0.1), batch)
        yield row("stable", everyday.stable, kind.replace("float64", "Storkey"), *shape(1500, 0.1))

    for kind in ["Hebb", "dense Hebb", "Storkey", "projection"]:
        for size, batch in [(100, 1), (100, 1000), (2000, 1), (2000, 100)]:
            for update in ["sequential", "sync"] + ["random"] * (kind == "Hebb"):
                yield row("recall", contests.recall, kind, *shape(size, 0.05), batch, update=update)
        for size, heat in [(100, 0.5), (2000, 0.3), (2000, 1.2)]:
            yield row("60 sweeps", contests.glauber, kind, *shape(size, 0.05), heat, names="NPT")
    yield row("recall", contests.recall, "Hebb", *shape(1e6, 1e-4))
    yield row("recall", contests.recall, "Hebb", *shape(50_000, 0.02))
    yield row("60 sweeps", contests.glauber, "Hebb", *shape(300, 20), 3.0, names="NPT")

    for size, load in [(16, 0.1), (200, 0.1), (3000, 0.1), (500, 20)]:
        yield row("train then getMatrix", contests.train_and_get_matrix, *shape(size, load))
        for storage in ("auto", "dense"):
            yield row("train and present in turn", everyday.alternate, storage, *shape(size, load))
    for size, load in [(100, 0.1), (3000, 0.1), (1e6, 1e-4)]:
        yield row("train", everyday.train, *shape(size, load))
        yield row("forget and train", everyday.train_and_forget, *shape(size, load))
        yield row("patterns", everyday.get_patterns, *shape(size, load))
    for rule, size, load in [
        ("storkey", 50, 0.2), ("storkey", 1500, 0.03), ("projection", 100, 0.2),
        ("projection", 1000, 0.6), ("projection", 20_000, 0.002), ("perceptron", 400, 0.6),
    ]:  # fmt: skip
        yield row("train", contests.train_rule, rule, *shape(size, load))
    yield row("getMatrix, projection", everyday.get_matrix, *shape(3000, 0.05))
    for size in (50, 3000):
        yield row("from_weights", everyday.from_weights, near(size))
    for size, batch in [(100, 1), (3000, 300)]:
        for name in ("to_bipolar", "to_bool"):
            yield row("", everyday.convert, name, near(size), batch, names="NB")
        yield row("random_patterns", everyday.random_patterns, near(size), batch, names="NB")
        yield row("corrupt", everyday.corrupt, near(size), batch, names="NB")
        yield row("overlap", newer_calls.overlap, near(size), batch, names="NB")

    for size, count, batch in [(100, 300, 1), (100, 300, 100), (2000, 9000, 1), (2000, 9000, 100)]:
        yield row("nearest", modern.nearest, near(size), near(count), batch)
        for rule in modern.RULES:
            for contest in (modern.present, modern.recall, newer_calls.nonlinear_energy):
                label = contest.__name__.removeprefix("nonlinear_")
                yield row(label, contest, rule, near(size), near(count), batch)
        side, names = round(near(size) ** 0.5), ("side", "P", "B")
        for regime in modern.BETAS:
            arguments = regime, side, near(count), batch
            yield row("continuous present", modern.continuous, *arguments, names=names)
        for method in ("nearest", "energy"):
            arguments = method, side, near(count), batch
            yield row("continuous", newer_calls.continuous, *arguments, names=names)

    for size, batch in [(200, 1), (200, 100), (3000, 1), (3000, 100)]:
        yield row("present, binary", newer_calls.present_binary, *shape(size, 0.05), batch)
        yield row("recall, half known", newer_calls.complete, *shape(size, 0.02), batch)
        yield row("QUBO energy", newer_calls.qubo_energy, near(size // 2), batch, names="NB")
        for label, sequence in [("real strengths", False), ("sequence", True)]:
            contest = partial(modellers.outer, sequence=sequence)
            yield row(f"present, {label}", contest, *shape(size, 0.05), batch)
        for method in ["fields", "energy"] + ["getMatrix"] * (batch == 1):
            yield row("real strengths", newer_calls.weighted, method, *shape(size, 0.1), batch)
        names = "degree", "N", "B"
        for method in ["fields", "energy"] + ["to_sparse"] * (batch == 1):
            arguments = method, near(8), near(10 * size), batch
            yield row("sparse", newer_calls.on_a_graph, *arguments, names=names)
        yield row("sparse present", replicas.present, near(8), near(10 * size), batch, names=names)
        yield row("30 sweeps", replicas.on_a_graph, near(8), near(3 * size), batch, names=names)
    for size in (400, 4000):
        yield row("associate and present", newer_calls.associate, *shape(size, 0.05))
        yield row("200 times fade, train, present", modellers.fading, near(size), 0.99, names="Nf")
        yield row("present, covariance", modellers.covariance, *shape(size, 0.2))
        yield row(
            "20 sweeps, covariance", modellers.covariance, *shape(size, 0.2), 0.06, names="NPT"
        )
        yield row("present, 10 % connected", newer_calls.diluted_present, *shape(2 * size, 0.05))
        yield row("64 replicas", replicas.hebb, *shape(size // 2, 0.05), 0.5, names="NPT")
        yield row(
            "64 replicas with exchange", partial(replicas.glass, exchange=True), near(size // 5)
        )
    yield from compiled.rows()


def main(options):
    ratios = harness.print_table(rows(options.seed), options)
    if not len(ratios):
        return
    print(
        f"\n{len(ratios)} rows: median {np.median(ratios):.2f}; {(ratios >= 2).sum()} reach 2, "
        f"{(ratios < 1).sum()} are below 1"
    )
