import json
import re
import tomllib

import numpy as np
import pytest

from ranlab.core.errors import InputError
from ranlab.data.sites import read_sites

PAIR = "lat,lon\n48,11\n48.01,11\n"
CARRIERS = """cell,lat,lon,azimuth,pci,band,net
a,48,11,0,1,B3,01
b,48,11,120,2,B3,01
c,48,11,360,3,B20,01
d,48.01,11,0,4,B3,02
"""


def suggested_area(path, **keys):
    with pytest.raises(InputError) as error:
        read_sites(path, **keys)
    return str(error.value), json.loads(re.search(r"area = (\[.*?\])", str(error.value))[1])


def suggested_where(path, **keys):
    with pytest.raises(InputError) as error:
        read_sites(path, **keys)
    return str(error.value), tomllib.loads(re.search("where = {.*?}", str(error.value))[0])["where"]


def test_a_spreadsheet_keeps_its_ids_azimuths_and_loads(write):
    sites = read_sites(
        write(
            "Sites, March\nCell ID;Longitude;Latitude;Azimuth (deg);DL PRB Util (%)\n"
            "007;11,5;48,1;-30;40%\n008;11,5;48,1;90°;\n9;11,51;48,1;Omni;12,5 %\n"
        )
    )
    assert sites.ids == ("007", "008", "9")
    np.testing.assert_array_equal(sites.azimuth_deg, [330, 90, np.nan])
    assert sites.load.tolist() == [40, 26.25, 12.5]
    assert "median, 26.25, to 1 cell" in sites.notes[-1]


@pytest.mark.parametrize(
    ("latitude", "degree_m"),
    [(0, (111_320, 110_574)), (45, (78_847, 111_132)), (-60, (55_800, 111_412))],
)
def test_a_degree_has_its_length_on_wgs84(write, latitude, degree_m):
    path = write(f"lat,lon\n{latitude - 0.05},7\n{latitude + 0.05},7.1\n")
    np.testing.assert_allclose(10 * np.diff(read_sites(path).xy_m, axis=0)[0], degree_m, rtol=1e-5)


def test_a_distance_matches_the_geodesic(write):
    # Flinders Peak to Buninyong, the usual check of Vincenty's formulae.
    sites = read_sites(write("lat,lon\n-37.95103342,144.42486789\n-37.65282114,143.92649553\n"))
    assert np.linalg.norm(sites.xy_m[0] - sites.xy_m[1]) == pytest.approx(54_972.271, abs=2)


@pytest.mark.parametrize("area", [None, (-0.1, 179.9, 0.1, -179.9)])
def test_sites_may_straddle_the_antimeridian(write, area):
    sites = read_sites(write("lat,lon\n0,-179.99\n0,179.99\n"), area=area)
    assert sites.xy_m[0] - sites.xy_m[1] == pytest.approx([2226.4, 0], abs=0.1)
    assert sites.xy_m.mean(axis=0) == pytest.approx(np.divide(sites.size_m, 2))


def test_the_margin_is_half_the_spacing(write):
    sites = read_sites(write(PAIR))
    assert sites.size_m == pytest.approx((1112, 2224), abs=1)
    assert sites.xy_m[0] == pytest.approx([556, 556], abs=1)
    assert sites.ids == ("2", "3")
    assert sites.load is None


def test_an_area_crops_and_sets_the_corner(write):
    sites = read_sites(write(PAIR + "49,11\n"), area=(48, 10.99, 48.01, 11.02))
    assert sites.project(48, 10.99) == (0, 0)
    assert sites.project(48.01, 11.02) == pytest.approx(sites.size_m)
    assert sites.project(48.01, 11) == tuple(sites.xy_m[1])
    assert "Skipped 1 row outside cells.area." in sites.notes


def test_one_site_becomes_sectors_with_ids_of_their_own(write):
    sites = read_sites(write("site_id,sector,lat,lon\nA,1,48,11\n\nA,2,48,11\n,3,48,11\n"))
    assert sites.ids == ("A (line 2)", "A (line 4)", "(line 5)")
    assert sites.azimuth_deg.tolist() == [0, 120, 240]
    assert sites.size_m == pytest.approx((500, 500))


def test_copies_and_rows_with_no_position_are_skipped(write):
    sites = read_sites(write(",id,lat,lon\n0,a,48,11\n1,a,48,11\n2,b,0,0\n3,c,,11\n4,d,48.1,11\n"))
    assert sites.ids == ("a", "d")
    assert sites.notes[1:3] == (
        "Skipped 2 rows with no position, or at 0, 0.",
        "Skipped 1 duplicate row.",
    )


def test_keys_choose_the_columns(write):
    path = write("id,label,lat,lon,load,erlang\n1,x,48,11,1,7\n2,y,48.1,11,1,0\n")
    sites = read_sites(path, id_column="Label", load_column="erlang")
    assert (sites.ids, sites.load.tolist()) == (("x", "y"), [7, 0])


def test_other_carriers_are_refused_until_one_is_picked(write):
    path = write(CARRIERS.replace("band,net", "layer,owner"))
    with pytest.raises(InputError, match=r'line 4.*line 2.*where = { "layer" = "B3" }'):
        read_sites(path)
    assert read_sites(path, where={"layer": "b3", "owner": 1}).ids == ("a", "b")


@pytest.mark.parametrize("where", [None, {"band": "B3"}])
def test_a_mix_of_networks_is_given_a_where_that_works(write, where):
    path = write(CARRIERS)
    message, where = suggested_where(path, where=where)
    assert "net has 01, 02" in message and "keeps 2 rows" in message
    assert read_sites(path, where=where).ids == ("a", "b")


def test_the_cells_that_lack_an_id_an_azimuth_or_a_load_are_marked(write):
    sites = read_sites(write("id,lat,lon,load\na,48,11,1\nb,48,11,2\nc,48.1,11,\nc,48.2,11,3\n"))
    found = {what: np.flatnonzero(mask).tolist() for what, mask in sites.guessed.items()}
    assert found == {"azimuth": [0, 1], "load": [2], "id": [2, 3]}


def test_a_wide_list_is_given_an_area_that_works(write):
    path = write(PAIR + "52,11\n")
    message, area = suggested_area(path)
    assert "0.0 km by 444.9 km" in message
    assert read_sites(path, area=area).ids == ("2", "3")


def test_a_long_list_is_given_an_area_that_works(write):
    grid = (f"{48 + i / 5e3:.4f},{11 + j / 5e3:.4f}\n" for i in range(56) for j in range(56))
    path = write("lat,lon\n" + "".join(grid))
    message, area = suggested_area(path)
    assert "3,136 cells" in message
    assert 2 <= len(read_sites(path, area=area).ids) <= 3000


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        ("lat,lon\n48,11\n", {}, "holds 1 cell"),
        ("lat,lon\n0,0\n0,0\n", {}, "no row has both"),
        ("lat,lon\n144.9,-37.8\n145,-37.8\n", {}, "line 2, column lat.*swapped"),
        (PAIR + "48,691000\n", {}, "line 4, column lon.*decimal degrees"),
        (PAIR, {"area": (10.9, 47.9, 11.1, 48.1)}, "swapped"),
        (PAIR, {"area": (40, 10, 40.1, 10.1)}, "holds 0 cells.*area = "),
        (PAIR, {"area": (48.1, 10.9, 47.9, 11.1)}, "south, west, north, east"),
        (PAIR, {"load_column": "prb"}, "cells.load_column names prb.*lat, lon"),
        (CARRIERS, {"where": {"band": "B7"}}, "Use one of B3, B20"),
        ("lat,lon,azimuth\n48,11,0\n48.1,11,999\n", {}, "line 3, column azimuth"),
        ("lat,lon,load\n48,11,1\n48.1,11,-1\n", {}, "line 3.*negative"),
        ("lat,lon,load\n48,11,40%\n48.1,11,0.4\n", {}, "line 3.*share or a percentage"),
        ("lat,lon,load\n48,11,0\n48.1,11,\n", {}, "no cell a load above 0"),
        ("lat,lon,cgi\n48,11,2.62E+14\n48.1,11,2.62E+14\n", {}, "line 2.*rounded"),
    ],
)
def test_a_refusal_names_its_cause(write, text, keys, message):
    with pytest.raises(InputError, match=message):
        read_sites(write(text), **keys)


@pytest.mark.parametrize(
    ("name", "n_cells", "size_m"),
    [
        ("melbourne_cbd_optus_acma.csv", 125, (2_000, 1_400)),
        ("munich_opencellid_reduced.csv", 2131, (27_000, 20_900)),
    ],
)
def test_real_cities_load(reference_data, name, n_cells, size_m):
    sites = read_sites(reference_data / "sites" / name)
    assert len(set(sites.ids)) == n_cells
    assert sites.size_m == pytest.approx(size_m, abs=50)
    assert ((sites.xy_m > 0) & (sites.xy_m < sites.size_m)).all()


def test_a_real_export_of_several_countries_loads_once_cropped_to_one_network(reference_data):
    path = reference_data / "sites" / "opencellid_export_sample.csv.gz"
    _, area = suggested_area(path)
    message, where = suggested_where(path, area=area)
    assert "radio has GSM, UMTS" in message
    assert f"keeps {len(read_sites(path, area=area, where=where).ids)} rows" in message


def test_two_spellings_of_a_network_and_a_missing_band_are_no_mixture(write):
    path = write("id,lat,lon,mnc,band\na,48,11,01,n78\nb,48.01,11,1,N/A\n")
    assert read_sites(path).ids == ("a", "b")
