package io.firth.lake.paimon;

import io.firth.lake.contract.FaultsContract;
import io.firth.lake.contract.LakeFixture;
import org.junit.jupiter.api.Tag;

@Tag("slow")
class PaimonFaultsTest implements FaultsContract {
    @Override
    public LakeFixture fixture() {
        return new PaimonFormatTest().fixture();
    }
}
