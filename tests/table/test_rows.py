"""Invariants over every shipped row."""

import itertools
import os

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from conda_gpu_env.activation.nvidia.components import component_of
from conda_gpu_env.activation.reading.versions import dotted, numbers
from conda_gpu_env.table import LISTED_FRAMEWORKS
from conda_gpu_env.table.files import KEYS, SHIPPED, read_rows
from conda_gpu_env.table.parsing import read_package_facts
from conda_gpu_env.table.versions import at_least, between
from devtools import compatibility_page
from tests.support.pins import TABLE

BUILDS = [build for name in LISTED_FRAMEWORKS for origin in ("pypi", "conda") for build in TABLE.builds(name, origin)]
EVIDENCE = {"primary", "secondary", "derived", "unverified"}


def test_every_file_has_a_key():
    assert sorted(os.listdir(SHIPPED)) == sorted(f"{name}.csv" for name in KEYS)


@pytest.mark.parametrize("name", KEYS)
def test_no_row_hides_another(name):
    assert len(read_rows(os.path.join(SHIPPED, f"{name}.csv"))[1]) == len(TABLE.rows_of(name)) > 0


def test_every_row_has_a_listed_source_and_every_source_a_row():
    cited = set()
    for name in KEYS.keys() - {"sources"}:
        for place, row in TABLE.rows_of(name):
            assert row["source"], place
            assert name == "releases" or row["evidence"] in EVIDENCE, place
            cited |= set(row["source"].split())
    assert cited == {row["key"] for _, row in TABLE.rows_of("sources")}


def test_drivers_rise_with_cuda():
    for older, newer in itertools.pairwise(TABLE.cuda_releases.values()):
        assert numbers(older.min_driver) <= numbers(newer.min_driver) <= numbers(newer.shipped_driver)
        assert numbers(older.shipped_driver)[0] < numbers(newer.shipped_driver)[0]
        assert min(older.ptxas_targets) <= min(newer.ptxas_targets)
        assert max(older.ptxas_targets) <= max(newer.ptxas_targets)


def test_each_cuda_has_one_soname_for_each_library():
    for cuda, library in itertools.product(TABLE.cuda_releases, {row.library for row in TABLE.sonames}):
        named = [row for row in TABLE.sonames if row.library == library and cuda in TABLE.cudas_with(row.soname)]
        assert len(named) == 1 or (not named and library in ("cublasLt", "nvJitLink", "nvrtc")), (cuda, library)


def test_every_gpu_is_found_by_its_own_name_and_known_to_some_ptxas():
    for name, capability in TABLE.gpus.items():
        assert TABLE.capability(name) == capability, name
        assert TABLE.first_cuda_for(capability), name


def test_a_build_is_consistent_with_its_cuda():
    for build in BUILDS:
        assert between(build.first, (), build.last), build
        assert build.min_cuda <= build.cuda and build.min_cuda[0] == build.cuda[0], build
        assert set(build.architectures.binary) <= set(TABLE.ptxas_targets(build.cuda)), build
        assert build.architectures.binary or build.framework in ("cupy", "onnxruntime"), build
        assert build.cudnn or build.framework == "cupy", build
        assert not build.cudnn or build.cuda < (13, 0) or at_least(build.cudnn, (9,)), build
        assert Requirement(build.package).name


@pytest.mark.parametrize("name", LISTED_FRAMEWORKS)
def test_rows_of_one_variant_do_not_overlap(name):
    for one, other in itertools.permutations(TABLE.builds(name), 2):
        assert one.variant != other.variant or not one.covers(dotted(other.first)), (one, other)


@pytest.mark.parametrize("name", LISTED_FRAMEWORKS)
def test_every_listed_release_has_a_row(name):
    for package in {build.listed_as for build in TABLE.builds(name)}:
        assert TABLE.releases_of(package), package
        for release in TABLE.releases_of(package):
            assert TABLE.build(name, release.version), (package, release.version)


def test_every_pytorch_has_one_default_build_and_its_companions():
    for release in TABLE.releases_of("torch"):
        defaults = [build for build in TABLE.builds("torch") if build.covers(release.version) and not build.index_url]
        assert len(defaults) == 1, release.version
        for name, specifier in TABLE.companions(release.version).items():
            listed = [each.version for each in TABLE.releases_of(name)]
            assert list(Requirement(name + specifier).specifier.filter(listed)), (release.version, name)
        assert len(TABLE.companions(release.version)) == 2


def test_every_edition_is_of_a_build_and_every_arm_pytorch_has_one():
    for place, row in TABLE.rows_of("editions"):
        builds = [build for build in TABLE.builds(row["framework"]) if build.variant == row["variant"]]
        assert any(build.covers(row["last"] + ".1") and row["edition"] in build.editions for build in builds), place
    for build in TABLE.builds("torch"):
        assert "linux-aarch64" not in build.platforms or "linux-aarch64" in build.editions, build
        for edition in build.editions.values():
            assert set(edition.architectures.binary) <= set(TABLE.ptxas_targets(build.cuda)), build


def test_every_fault_is_of_a_release_that_exists():
    for _, row in TABLE.rows_of("faults"):
        assert TABLE.build(row["framework"], row["first"]).faults


def test_no_jax_needs_a_part_newer_than_itself_or_a_plugin_older_than_its_jaxlib():
    for release, parts in TABLE.jax_parts.items():
        assert () < parts.oldest_jaxlib <= release, release
        if parts.oldest_plugin:
            assert parts.oldest_jaxlib <= parts.oldest_plugin <= release, release


def test_the_oldest_parts_that_jax_takes_never_fall():
    """An empty cell is lower than any version, so no release after the first with a plugin may lack one."""
    for (earlier, before), (later, after) in itertools.pairwise(TABLE.jax_parts.items()):
        assert earlier < later
        assert before.oldest_jaxlib <= after.oldest_jaxlib, later
        assert before.oldest_plugin <= after.oldest_plugin, later


def test_every_listed_jax_plugin_has_a_row_of_parts_that_takes_it():
    plugins = {build.listed_as for build in TABLE.builds("jax")} - {"jaxlib"}
    releases = {numbers(release.version) for plugin in plugins for release in TABLE.releases_of(plugin)}
    assert releases
    for release in releases:
        assert release in TABLE.jax_parts, "run python -m devtools.refresh_jax_parts"
        assert TABLE.jax_parts[release].oldest_plugin, release


def test_every_confirmed_cuda_has_a_ptx_isa_and_they_never_fall():
    assert all(row["ptx_isa"] for _, row in TABLE.rows_of("cuda") if row["evidence"] != "unverified")
    versions = [release.ptx_isa for release in TABLE.cuda_releases.values() if release.ptx_isa]
    assert versions == sorted(versions)


def test_every_row_of_a_package_states_a_fact_and_can_be_found():
    for place, row in TABLE.rows_of("packages"):
        facts = read_package_facts(row)
        assert facts.package == canonicalize_name(facts.package) and facts.package not in LISTED_FRAMEWORKS, place
        assert facts.needs or facts.optional or facts.exact_cuda or facts.ended, place
        assert all(component_of(soname) not in ("", *facts.optional) for soname in facts.needs), place
        assert not facts.ended.endswith("."), place
        for version in (row["first"] or "0", row["last"] or "9999"):
            assert TABLE.package_facts(facts.package, version) == facts, place


def test_the_docs_show_the_data():
    assert compatibility_page.PAGE.read_text() == compatibility_page.page(), "run python -m devtools.compatibility_page"
