<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="x.SumsTest" tests="3" skipped="1" failures="1" errors="0" timestamp="2026-12-26T11:00:12.341Z" hostname="vm" time="0.082">
  <properties/>
  <testcase name="bad" classname="x.SumsTest" time="0.08">
    <failure message="java.lang.AssertionError: expected:&lt;42&gt; but was:&lt;41&gt;" type="java.lang.AssertionError">java.lang.AssertionError: expected:&lt;42&gt; but was:&lt;41&gt;
	at x.SumsTest.bad(SumsTest.java:4)
</failure>
  </testcase>
  <testcase name="good" classname="x.SumsTest" time="0.0"/>
  <testcase name="later" classname="x.SumsTest" time="0.0">
    <skipped/>
  </testcase>
  <system-out><![CDATA[]]></system-out>
  <system-err><![CDATA[]]></system-err>
</testsuite>
