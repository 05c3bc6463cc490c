package io.firth.lake.delta;

import io.firth.lake.contract.LakeFixture;
import io.firth.lake.contract.S3Contract;

class DeltaOnS3Test implements S3Contract {
    @Override
    public LakeFixture fixture() {
        return new DeltaFixture();
    }
}
