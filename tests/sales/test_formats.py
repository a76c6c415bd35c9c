import gzip
import json
import re
import struct
import sys
import zipfile

import numpy as np
import polars as pl
import pytest
import shapely
from polars.testing import assert_frame_equal
from pyproj import CRS, Transformer

from toft import ToftError, read_sales
from toft.options import ReadOptions
from toft.sales.homes import read_homes
from toft.sales.io import limits, read_cells, stream_cells

STATE_PLANE = "EPSG:2249"


@pytest.fixture(scope="module")
def town(towns):
    return towns(40).with_columns(pl.col("sale_date").cast(pl.String))


@pytest.fixture(scope="module")
def clean(town):
    return read_sales(town)


def assert_reads_as(path, clean):
    assert_frame_equal(read_sales(path).frame, clean.frame, check_column_order=False)
    facts = clean.schema.feature_columns
    chunks = [read_homes(cells.frame, clean.schema) for cells in stream_cells(path, ReadOptions(), 25)]
    for homes in ([read_homes(path, clean.schema)], chunks):
        assert_frame_equal(pl.concat(part.frame for part in homes).select(facts), clean.frame.select(facts))


def facts_of(town):
    return town.drop("latitude", "longitude")


def points_of(town, crs="EPSG:4326"):
    east, north = Transformer.from_crs("EPSG:4326", crs, always_xy=True).transform(town["longitude"], town["latitude"])
    return shapely.points(east, north)


def geojson(town, shapes, **members):
    features = [
        {"type": "Feature", "properties": facts, "geometry": shapely.geometry.mapping(shape)}
        for facts, shape in zip(facts_of(town).to_dicts(), shapes, strict=True)
    ]
    return json.dumps({"type": "FeatureCollection", "features": features, **members})


def arcgis(town):
    features = [
        {"attributes": facts, "geometry": {"x": point.x, "y": point.y}}
        for facts, point in zip(facts_of(town).to_dicts(), points_of(town, "EPSG:3857"), strict=True)
    ]
    fields = [{"name": name, "type": "esriFieldTypeString"} for name in town.columns]
    return json.dumps({"fields": fields, "spatialReference": {"wkid": 102100}, "features": features})


def nested(town):
    homes = town.select(
        pl.exclude("latitude", "longitude", "beds", "baths", "city"),
        location=pl.struct("latitude", "longitude", address=pl.struct("city")),
        details=pl.struct("beds", "baths"),
    )
    return homes.to_dicts()


JSON = {
    "records": lambda town: town.write_json(),
    "lines": lambda town: town.write_ndjson(),
    "gzipped lines": lambda town: gzip.compress(town.write_ndjson().encode()),
    "utf-16, indented": lambda town: json.dumps(town.to_dicts(), indent=2, ensure_ascii=False).encode("utf-16"),
    "a reply": lambda town: json.dumps({"links": [{"rel": "next"}] * 99, "data": {"found": town.to_dicts()}}),
    "pages": lambda town: "\n".join(json.dumps({"value": page.to_dicts()}) for page in town.iter_slices(15)),
    "nested": lambda town: json.dumps(nested(town)),
    "rows as lists": lambda town: json.dumps([town.columns, *town.rows()]),
    "columns as lists": lambda town: json.dumps(town.to_dict(as_series=False)),
    **{
        f"pandas {orient}": lambda town, orient=orient: town.to_pandas().to_json(orient=orient)
        for orient in ("columns", "index", "split")
    },
    "points": lambda town: geojson(town, points_of(town)),
    "parcels on a plane": lambda town: geojson(
        town,
        shapely.buffer(points_of(town, STATE_PLANE), 40),
        crs={"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::2249"}},
    ),
    "arcgis": arcgis,
    "positions of four numbers": lambda town: re.sub(
        r'("coordinates": \[[^]]*)', r"\1, 12.5, 0", geojson(town, points_of(town))
    ),
}


@pytest.mark.parametrize("way", JSON)
def test_json_gives_the_same_sales_and_homes(way, town, clean, saved):
    assert_reads_as(saved(JSON[way](town), "download"), clean)


def test_a_record_keeps_its_own_lists_and_what_its_keys_belong_to(saved):
    home = {
        "price": 9,
        "beds": 2,
        "garage": {"area": 20},
        "view": ["Lake", "Hill"],
        "history": [{"price": 7, "date": "2001-02-03", "status": "Sold", "city": "Leek"}],
    }
    lines = json.dumps(home) + '\n{"price": NaN, "beds": "3", "garage": null}'
    cells = read_cells(saved(lines), ReadOptions()).frame
    assert cells.drop("history").to_dict(as_series=False) == {
        "price": [9, None],
        "beds": ["2", "3"],
        "garage.area": [20, None],
        "view": ["Lake; Hill", None],
    }


def test_a_home_with_no_shape_has_no_coordinates(town, saved):
    layer = json.loads(geojson(town, points_of(town)))
    layer["features"][3]["geometry"] = None
    layer["features"][5]["geometry"] = {"type": "Point", "coordinates": []}
    assert read_sales(saved(json.dumps(layer))).frame["latitude"].is_null().arg_true().to_list() == [3, 5]


@pytest.mark.parametrize("encoding", ["WKB", "point", "polygon"])
def test_geoparquet_on_a_plane(encoding, town, clean, tmp_path):
    points = points_of(town, STATE_PLANE)
    shapes = shapely.to_wkb(points).tolist() if encoding == "WKB" else [{"x": one.x, "y": one.y} for one in points]
    if encoding == "polygon":
        corners = [(-9, -9), (9, -9), (9, 9), (-9, 9), (-9, -9)]
        shapes = [[[{"x": one.x + east, "y": one.y + north} for east, north in corners]] for one in points]
    column = {"encoding": encoding, "crs": CRS(STATE_PLANE).to_json_dict()}
    geo = json.dumps({"primary_column": "shape", "columns": {"shape": column}})
    facts_of(town).with_columns(shape=pl.Series(shapes)).write_parquet(tmp_path / "s.parquet", metadata={"geo": geo})
    assert_reads_as(tmp_path / "s.parquet", clean)


def test_parquet_with_its_own_type_for_shapes(town, clean, tmp_path):
    import pyarrow as pa
    from pyarrow import parquet

    class Wkb(pa.ExtensionType):
        def __arrow_ext_serialize__(self):
            return json.dumps({"crs": STATE_PLANE}).encode()

        @classmethod
        def __arrow_ext_deserialize__(cls, storage, _):
            return cls(storage, "geoarrow.wkb")

    shapes = pa.array(shapely.to_wkb(points_of(town, STATE_PLANE)).tolist())
    table = facts_of(town).to_arrow().append_column("geom", Wkb(pa.binary(), "geoarrow.wkb").wrap_array(shapes))
    parquet.write_table(table, tmp_path / "s.parquet")
    assert "Geometry" in str(parquet.read_metadata(tmp_path / "s.parquet").schema)
    assert_reads_as(tmp_path / "s.parquet", clean)


def circle(point, code=8, third=()):
    """A small curved polygon around a point, in well-known binary."""
    turns = [(1, 0), (0, 1), (-1, 0), (0, -1), (1, 0)]
    ring = [value for east, north in turns for value in (point.x + east / 1e4, point.y + north / 1e4, *third)]
    return struct.pack(f"<BIIBIIBII{len(ring)}d", 1, code + 2, 1, 1, code + 1, 1, 1, code, 5, *ring)


@pytest.mark.parametrize("encode", [shapely.to_wkb, circle, lambda point: circle(point, 1008, [9])], ids=range(3))
def test_plain_and_curved_well_known_binary(encode, town, clean, tmp_path):
    facts_of(town).with_columns(shape=pl.Series(map(encode, points_of(town)))).write_parquet(tmp_path / "s.parquet")
    assert_reads_as(tmp_path / "s.parquet", clean)


def test_zeros_in_latitude_give_way_to_shapes(town, clean, saved):
    layer = json.loads(geojson(town, points_of(town)))
    for row, (feature, sale) in enumerate(zip(layer["features"], town.to_dicts(), strict=True)):
        feature["properties"] |= {axis: sale[axis] * (row % 2) for axis in ("latitude", "longitude")}
    assert_reads_as(saved(json.dumps(layer)), clean)


@pytest.mark.parametrize("of_homes", ["EPSG:4326", STATE_PLANE])
@pytest.mark.parametrize("of_sales", ["EPSG:4326", "EPSG:3857", "text"])
def test_geodataframes_of_sales_and_homes_in_any_system(of_sales, of_homes, town, clean):
    import geopandas

    def layer(crs):
        return geopandas.GeoDataFrame(facts_of(town).to_pandas(), geometry=points_of(town, crs), crs=crs)

    as_text = facts_of(town).with_columns(geometry=pl.Series(shapely.to_wkt(points_of(town)).tolist()))
    sales = read_sales(as_text if of_sales == "text" else layer(of_sales))
    points = clean.frame.select("latitude", "longitude")
    for frame in (sales.frame, *(read_homes(homes, sales.schema).frame for homes in (layer(of_homes), as_text))):
        assert_frame_equal(frame.select(points.columns), points, rel_tol=1e-9)


def test_degrees_and_projected_coordinates_are_never_mixed(town, clean):
    east, north = shapely.get_coordinates(points_of(town, STATE_PLANE)).T
    projected = town.with_columns(latitude=north, longitude=east)
    with pytest.raises(ToftError, match="40 homes are projected"):
        read_homes(projected, clean.schema)
    with pytest.raises(ToftError, match="are in degrees"):
        read_homes(town, read_sales(projected, coordinate_unit="ft").schema)


@pytest.mark.parametrize(
    ("members", "is_partial"),
    [
        ({"exceededTransferLimit": True}, True),
        ({"properties": {"exceededTransferLimit": True}}, True),
        ({"@odata.nextLink": "page2"}, True),
        ({"exceededTransferLimit": False, "@odata.nextLink": None}, False),
    ],
)
def test_one_page_of_several_is_noticed(members, is_partial, town, saved):
    for reply in (geojson(town, points_of(town), **members), json.dumps({"value": town.to_dicts(), **members})):
        assert ("rows are probably missing" in read_sales(saved(reply)).summary()) == is_partial


def write_layer(path, town, **how):
    from pyogrio.raw import write

    facts = facts_of(town).rename({"living_area": "sqft", "property_type": "type", "postal_code": "zip"})
    shapes = shapely.to_wkb(shapely.buffer(points_of(town, STATE_PLANE), 40))
    fields = [np.array(cells) for cells in facts]
    write(path, shapes, fields, facts.columns, geometry_type="Polygon", crs=STATE_PLANE, **how)
    return path


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def test_a_shapefile_alone_or_zipped(town, clean, tmp_path, monkeypatch):
    shapefile = write_layer(tmp_path / "sales.shp", town, encoding="utf-8")
    archive = zipped(tmp_path / "all.zip", {f"gis/{one.name}": one.read_bytes() for one in tmp_path.iterdir()})
    for source in (shapefile, archive, tmp_path):
        assert_reads_as(source, clean)
    shapefile.with_suffix(".dbf").unlink()
    with pytest.raises(ToftError, match=r"needs its \.dbf"):
        read_sales(shapefile)
    monkeypatch.setitem(sys.modules, "pyogrio", None)
    with pytest.raises(ToftError, match="`gis` extra"):
        read_sales(shapefile)


def test_the_layers_of_a_geopackage(town, clean, tmp_path):
    path = write_layer(tmp_path / "sales.gpkg", town, layer="new")
    write_layer(path, town.drop("beds").head(10), layer="old")
    assert_reads_as(path, clean)
    assert "not `old`" in read_sales(path).summary()
    assert len(read_sales(path, sheet="old")) == 10


def test_a_zip_of_tables(town, clean, tmp_path, monkeypatch):
    members = {
        "2021/a.csv": town.head(25).write_csv(),
        "2022/b.json": town.slice(25).write_json(),
        "codes.csv": "code,meaning\n1,brick\n",
        "LICENSE.txt": 'Use it "as is',
        "terms of use.txt": 'The price of the data\n\n"Work" means the data, as of 2024.\n"You" means the reader.',
        "__MACOSX/._a.csv": b"\0\5\x16\7",
    }
    path = zipped(tmp_path / "sales.zip", members)
    assert_reads_as(path, clean)
    assert "Left out `codes.csv`" in read_sales(path).summary()
    monkeypatch.setitem(limits.LIMITS, "bytes unpacked", 1000)
    with pytest.raises(ToftError, match=r"`sales.zip` has more than 1,000 bytes"):
        read_sales(path)


@pytest.mark.parametrize(
    ("members", "message"), [({"map.pdf": "x"}, "holds no CSV"), ({"toft.json": "{}"}, "is a model")]
)
def test_a_zip_of_something_else(members, message, tmp_path):
    with pytest.raises(ToftError, match=message):
        read_sales(zipped(tmp_path / "sales.zip", members))


def test_json_that_is_cut_short_or_empty(town, saved):
    with pytest.raises(ToftError, match="not valid JSON from line 40"):
        read_sales(saved(town.write_ndjson()[:-9]))
    with pytest.raises(ToftError, match="is empty"):
        read_sales(saved('{"type": "FeatureCollection", "features": []}'))


@pytest.mark.parametrize(
    ("encoding", "cities"),
    [
        ("cp1252", ["Besançon", "Nîmes"]),
        ("cp1252", ["£450,000", "£312,500"]),
        ("cp1250", ["Łódź", "Śródmieście"]),
        ("cp1251", ["Москва", "Тверь"]),
        ("gbk", ["朝阳区", "海淀区"]),
        ("shift_jis", ["世田谷区", "さいたま市"]),
        ("big5", ["大安區", "臺北市"]),
        ("euc_kr", ["강남구", "서초구"]),
    ],
)
def test_text_in_a_national_encoding(encoding, cities, town, saved):
    frame = town.with_columns(city=pl.Series(cities * 20))
    cells = read_cells(saved(frame.write_csv().encode(encoding)), ReadOptions())
    assert cells.frame["city"].equals(frame["city"])


def test_a_rare_encoding_can_be_named(saved):
    path = saved("price,city\n1,Rīga\n".encode("cp1257"))
    assert "is not in Unicode" in read_sales(path).summary()
    assert read_sales(path, encoding="cp1257").frame["city"][0] == "Rīga"
    with pytest.raises(ToftError, match="is not an encoding"):
        read_sales(path, encoding="baltic")


def test_the_land_register_of_england_needs_no_header(saved):
    line = (
        '"{{{0:08}-0000-4000-8000-0000000000AB}}","25{0}000","2020-03-1{0} 00:00","AB1 2CD","T","N","F","THE MILL","",'
    )
    rest = '"HIGH STREET","","LEEK","MOORS","STAFFS","A","A"\n'
    path = saved("".join(line.format(row) + rest for row in range(5)))
    sales = read_sales(path)
    assert sales.frame["price"].to_list() == [250_000, 251_000, 252_000, 253_000, 254_000]
    assert [cells.frame.height for cells in stream_cells(path, ReadOptions(), 3)] == [3, 2]


def test_a_first_row_like_the_rest_is_no_header(saved):
    rows = "".join(f"q,r,s,t,u,v,w,z,{row}000,,\n" for row in range(1, 6))
    with pytest.raises(ToftError, match="has no header"):
        read_sales(saved(rows))
    assert len(read_sales(saved(rows), names=[*"abcdefgh", "price"])) == 5
    with pytest.raises(ToftError, match=r"gives 8 names, but `sales.csv` has 9"):
        read_sales(saved(rows), names=[*"abcdefg", "price"])


def test_a_second_header_in_another_language_is_no_row(saved):
    rows = "".join(f"Nord,{row}000,{row}0,{row}\n" for row in range(1, 6))
    for second, count in (("bydel,kjøpesum,bruksareal,soverom", 5), ("Nord,TBD,TBD,ask", 6)):
        assert read_cells(saved(f"city,price,living_area,beds\n{second}\n{rows}"), ReadOptions()).frame.height == count


def test_homes_of_which_little_is_known_are_rows(saved):
    homes = [
        "The old barn by the river,,,,",
        "Page Street corner,,900,,",
        "Flat over the old shop,,,2,",
        "1 Elm St,1,2,3,4",
    ]
    text = "\n".join(["address,price,sqft,beds,baths", *homes, "Prices are as the agents gave them.", "Total,99,,,"])
    assert read_cells(saved(text), ReadOptions()).frame["address"].to_list() == [home.split(",")[0] for home in homes]


def test_a_file_with_several_kinds_of_record(saved):
    sale = "B;001;90{0};{0};20240101 01:00;;;{0};ELM ST;TOWN;2999;{1};{2};20230101;"
    sale += "2023021{0};40{0}000;R2;R;RESIDENCE;;A;;0;Z{0};"
    lines = ["A;RTSALEDATA;001;20240101 01:00;X;"]
    for number, area in enumerate([(500, "M"), (600, "M"), (1.5, "H")], 1):
        lines += [sale.format(number, *area), f"C;001;90{number};1;20240101 01:00;1/1;", "D;001;9;1;20240101;P;;;;;;"]
    sales = read_sales(saved("\n".join(lines), "week.DAT"))
    assert sales.frame.select("price", "lot_area").rows() == [(401000, 500), (402000, 600), (403000, 15000)]
    assert sales.origin["line"].to_list() == [2, 5, 8]
    other = saved("H|2024\n" + "S|1|450000|3\nO|1|X\nS|2|550000|4\nO|2|Y\n")
    with pytest.raises(ToftError, match="no header"):
        read_sales(other)
    assert read_sales(other, names=["kind", "no", "price", "beds"]).frame["beds"].to_list() == [3, 4]
