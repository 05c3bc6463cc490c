package io.firth.lake.iceberg;

import io.firth.lake.contract.LakeFixture;
import io.firth.lake.contract.S3Contract;

class IcebergOnS3Test implements S3Contract {
    @Override
    public LakeFixture fixture() {
        return new IcebergFixture();
    }
}
