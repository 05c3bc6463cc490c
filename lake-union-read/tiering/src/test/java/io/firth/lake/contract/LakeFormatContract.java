package io.firth.lake.contract;

/** What every lake format must do. A format's test implements this and adds only a {@link LakeFixture}. */
public interface LakeFormatContract
        extends ValuesContract,
                LargeRowsContract,
                RoundsContract,
                RescaleContract,
                RestoreContract,
                UnionReadContract,
                LibraryContract,
                OutsideToolsContract,
                EvolutionContract {}
