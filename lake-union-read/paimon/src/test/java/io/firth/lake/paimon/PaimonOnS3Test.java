package io.firth.lake.paimon;

import io.firth.lake.contract.LakeFixture;
import io.firth.lake.contract.S3Contract;

class PaimonOnS3Test implements S3Contract {
    @Override
    public LakeFixture fixture() {
        return new PaimonFixture();
    }
}
