package io.firth.lake.iceberg;

import io.firth.lake.contract.FaultsContract;
import io.firth.lake.contract.LakeFixture;
import org.junit.jupiter.api.Tag;

@Tag("slow")
class IcebergFaultsTest implements FaultsContract {
    @Override
    public LakeFixture fixture() {
        return new IcebergFormatTest().fixture();
    }
}
