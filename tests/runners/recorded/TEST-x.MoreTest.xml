<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="x.MoreTest" tests="1" skipped="0" failures="0" errors="0" timestamp="2026-12-26T11:00:12.144Z" hostname="vm" time="0.094">
  <properties/>
  <testcase name="other" classname="x.MoreTest" time="0.038"/>
  <system-out><![CDATA[]]></system-out>
  <system-err><![CDATA[]]></system-err>
</testsuite>
