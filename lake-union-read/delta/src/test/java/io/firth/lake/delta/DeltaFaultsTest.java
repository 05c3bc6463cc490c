package io.firth.lake.delta;

import io.firth.lake.contract.FaultsContract;
import io.firth.lake.contract.LakeFixture;
import org.junit.jupiter.api.Tag;

@Tag("slow")
class DeltaFaultsTest implements FaultsContract {
    @Override
    public LakeFixture fixture() {
        return new DeltaFixture();
    }
}
