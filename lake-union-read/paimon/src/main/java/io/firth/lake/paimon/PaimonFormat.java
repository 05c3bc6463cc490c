package io.firth.lake.paimon;

import io.firth.lake.format.ExistingLake;
import io.firth.lake.format.LakeFormat;
import io.firth.lake.format.LakeTable;
import io.firth.lake.format.PeriodColumns;
import io.firth.spec.TableOptions;
import io.firth.spec.TableSpec;
import java.util.List;
import org.apache.hadoop.conf.Configuration;

/** Opens Paimon lakes. */
public final class PaimonFormat implements LakeFormat {
    @Override
    public TableOptions.Lake kind() {
        return TableOptions.Lake.PAIMON;
    }

    @Override
    public LakeTable open(TableSpec table, Configuration hadoop) {
        return new PaimonLake(new PaimonFolder(PeriodColumns.added(table), hadoop));
    }

    @Override
    public ExistingLake inspect(String location, List<String> key, Configuration hadoop) {
        return PaimonAdoption.inspect(location, key, hadoop);
    }
}
