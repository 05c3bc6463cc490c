package io.firth.lake.contract;

/** What Delta, Iceberg and Paimon must do beyond any lake. */
public interface OpenFormatContract extends AdoptionContract, LakeChangesContract, RepairContract, GoodTableContract {}
