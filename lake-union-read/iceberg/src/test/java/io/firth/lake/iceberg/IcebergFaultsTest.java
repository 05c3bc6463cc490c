package io.firth.lake.iceberg;

import io.firth.lake.format.FaultsContract;
import io.firth.lake.format.LakeFixture;
import org.junit.jupiter.api.Tag;

@Tag("slow")
class IcebergFaultsTest implements FaultsContract {
    @Override
    public LakeFixture fixture() {
        return new IcebergFormatTest().fixture();
    }
}
