"""Prints a lake's rows from an id on, as one reader sees them. usage: read_lake.py READER FORMAT LOCATION FIRST_ID"""

import sys
from importlib.resources import files

import pyarrow


def with_delta_rs(_: str, location: str, first: int) -> pyarrow.Table:
    from deltalake import DeltaTable, QueryBuilder

    query = QueryBuilder().register("t", DeltaTable(location))
    return pyarrow.table(query.execute(f"SELECT * FROM t WHERE id >= {first}").read_all())


def with_pyiceberg(_: str, location: str, first: int) -> pyarrow.Table:
    from pyiceberg.table import StaticTable

    return StaticTable.from_metadata(location).scan(row_filter=f"id >= {first}").to_arrow()


def with_pypaimon(_: str, location: str, first: int) -> pyarrow.Table:
    from pypaimon.table.file_store_table import FileStoreTable

    read = FileStoreTable.from_path(location).new_read_builder()
    read = read.with_filter(read.new_predicate_builder().greater_or_equal("id", first))
    return read.new_read().to_arrow(read.new_scan().plan().splits())


def with_duckdb(lake_format: str, location: str, first: int) -> pyarrow.Table:
    import duckdb

    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    for name in ("avro", lake_format):
        built = files(f"duckdb_extension_{name}") / f"extensions/v{duckdb.__version__}/{name}.duckdb_extension"
        database.load_extension(str(built))
    return database.execute(f"FROM {lake_format}_scan(?) WHERE id >= {first}", [location]).to_arrow_table()


READERS = {"delta-rs": with_delta_rs, "pyiceberg": with_pyiceberg, "pypaimon": with_pypaimon, "duckdb": with_duckdb}

for row in READERS[sys.argv[1]](sys.argv[2], sys.argv[3], int(sys.argv[4])).to_pylist():
    values = row["id"], row["part"], row["n"] or -1, row["a b,c"], row["price"], row["wall"], row["nested"]["b"][0]
    print(*values, row["added"] or "-", sep="|")
