package io.firth.lake.delta;

import io.firth.lake.format.FaultsContract;
import io.firth.lake.format.LakeFixture;
import org.junit.jupiter.api.Tag;

@Tag("slow")
class DeltaFaultsTest implements FaultsContract {
    @Override
    public LakeFixture fixture() {
        return new DeltaFormatTest().fixture();
    }
}
