"""The block solver and REML against dense algebra, and against lme4."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mixed_design import fit as fit_mixed_design
from scipy import optimize, sparse

from toft.numerics.mixed import Blocks, Prior, Products, Rows, reml
from toft.numerics.mixed.blocks import solve

seeds = st.integers(0, 10_000)


def random_problem(seed, count=60):
    rng = np.random.default_rng(seed)
    blocks = Blocks(rng.integers(1, 5, rng.integers(1, 7)))
    block = rng.integers(-1, len(blocks.widths), count)  # some rows touch no block
    local = rng.normal(size=(count, len(blocks.block))) * (blocks.block == block[:, None])
    shared = rng.normal(size=(count, 5)) * (rng.random((count, 5)) < 0.7)
    dense = np.hstack([shared, local])
    response = dense @ rng.normal(size=dense.shape[1]) + rng.normal(size=count)
    rows = Rows(sparse.csr_array(shared), sparse.csr_array(local))
    return rows, blocks, dense, response, rng.uniform(0.3, 2, count), rng.uniform(0.2, 3, dense.shape[1])


def solved(rows, blocks, response, weights, penalty):
    return solve(Products.form(rows, blocks, response, weights), np.diag(penalty[:5]), penalty[5:])


@given(seeds)
def test_equals_a_dense_solver(seed):
    rows, blocks, dense, response, weights, penalty = random_problem(seed)
    precision = dense.T @ (dense * weights[:, None]) + np.diag(penalty)
    covariance = np.linalg.inv(precision)
    posterior = solved(rows, blocks, response, weights, penalty)
    everyone = np.tile(np.arange(len(rows)), (len(rows), 1))

    assert posterior.effects == pytest.approx(covariance @ dense.T @ (weights * response))
    assert posterior.log_determinant == pytest.approx(np.linalg.slogdet(precision)[1])
    assert posterior.local_variances() == pytest.approx(covariance.diagonal()[5:])
    assert posterior.influence(rows).variance == pytest.approx((dense @ covariance @ dense.T).diagonal())
    assert posterior.influence(rows).on(rows, everyone) == pytest.approx(dense @ covariance @ dense.T, abs=1e-10)
    assert posterior.variances(rows) == pytest.approx((dense @ covariance @ dense.T).diagonal())
    terms = posterior.influence(rows).by_column(rows[np.arange(len(rows))[::-1]])
    assert terms @ np.eye(dense.shape[1]) == pytest.approx(dense[::-1] * (dense @ covariance), abs=1e-10)
    mixed = np.random.default_rng(seed).normal(size=(4, 6)) @ dense[:6]  # rows that touch parts of several blocks
    columns = np.flatnonzero(mixed.any(axis=0))
    assert posterior.among(columns, mixed[:, columns], 2) == pytest.approx(mixed[:2] @ covariance @ mixed.T)


@given(seeds, st.integers(0, 59))
def test_leaving_one_out_equals_refitting(seed, left_out):
    rows, blocks, _, response, weights, penalty = random_problem(seed)
    posterior = solved(rows, blocks, response, weights, penalty)
    fitted, influence = rows @ posterior.effects, posterior.influence(rows[[left_out]])
    pull = weights[left_out] * (response - fitted)[left_out] / (1 - weights[left_out] * influence.variance)
    rest = np.delete(np.arange(len(rows)), left_out)
    refitted = solved(rows[rest], blocks, response[rest], weights[rest], penalty)

    downdated = fitted - pull * influence.on(rows, np.arange(len(rows))[None])[0]
    assert downdated == pytest.approx(rows @ refitted.effects, abs=1e-9)


@pytest.mark.parametrize("seed", range(4))
def test_reml_finds_the_optimum_of_the_dense_criterion(seed):
    rows, blocks, dense, response, weights, _ = random_problem(seed, 80)
    group = np.concatenate([[0, 0, 0], np.ones(len(blocks.block), dtype=int)])
    fixed, random = dense[:, :2], dense[:, 2:]

    def criterion(logs):
        inverse = np.linalg.inv(random * np.exp(logs)[group] @ random.T + np.diag(np.exp(logs[2]) / weights))
        information = fixed.T @ inverse @ fixed
        left = response - fixed @ np.linalg.solve(information, fixed.T @ inverse @ response)
        determinants = np.linalg.slogdet(information)[1] - np.linalg.slogdet(inverse)[1]
        return determinants + left @ inverse @ left + 78 * np.log(2 * np.pi)

    prior = Prior(sparse.eye_array(3, 5, k=2, format="csr"), group, np.ones(2), np.zeros(2))
    fit = reml(Products.form(rows, blocks, response, weights), prior, 1.0, tolerance=1e-6)
    assert fit.criterion == pytest.approx(criterion(np.log([*fit.variances, fit.noise])))
    assert fit.criterion == pytest.approx(optimize.minimize(criterion, np.zeros(3)).fun, abs=1e-4)


def test_groups_that_do_not_differ_get_no_variance():
    response = np.tile(np.random.default_rng(0).normal(size=10), 20)
    rows = Rows(sparse.csr_array(np.ones((200, 1))), sparse.csr_array(np.repeat(np.eye(20), 10, axis=0)))
    prior = Prior(sparse.csr_array((0, 1)), np.zeros(20, dtype=int), np.ones(1), np.zeros(1))
    fit = reml(Products.form(rows, Blocks(np.ones(20, dtype=int)), response, np.ones(200)), prior, 1.0)
    assert fit.variances[0] < 1e-6
    assert fit.noise == pytest.approx(response.var(ddof=1), rel=1e-3)


def test_matches_lme4(shared):
    # lmer(log_price ~ waterfront + <features> + (1|district) + (1|area) + (1|cell) + (0 + <feature>|area) + ...)
    fit, groups, fixed = fit_mixed_design(pl.read_csv(shared / "oracles/mixed_design.csv.gz"))
    lme4 = {(quantity, term): value for quantity, term, value in pl.read_csv(shared / "oracles/mixed_lme4.csv").rows()}
    errors = np.sqrt(fit.noise * fit.posterior.covariance.diagonal()[: len(fixed)])

    assert fit.criterion == pytest.approx(lme4["reml_criterion", None], abs=0.01)
    assert np.sqrt([*fit.variances, fit.noise]) == pytest.approx([lme4["sd", g] for g in [*groups, "noise"]], rel=0.01)
    assert fit.posterior.effects[: len(fixed)] == pytest.approx([lme4["fixed", term] for term in fixed], abs=1e-3)
    assert errors == pytest.approx([lme4["std_error", term] for term in fixed], rel=0.01)
