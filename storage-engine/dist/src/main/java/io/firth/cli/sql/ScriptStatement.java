package io.firth.cli.sql;

/**
 * One statement, without its semicolon and the comments before it.
 *
 * @param line where it starts, from 1
 * @param terminated false if the input ended before a semicolon
 */
record ScriptStatement(String text, int line, boolean terminated) {}
