<?xml version="1.0" encoding="UTF-8"?>
<!-- dl4jax reads the DL4J release of DigitsCnn.java from here. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>dl4jax</groupId>
  <artifactId>examples</artifactId>
  <version>1</version>

  <dependencies>
    <dependency>
      <groupId>org.deeplearning4j</groupId>
      <artifactId>deeplearning4j-core</artifactId>
      <version>1.0.0-M2.1</version>
    </dependency>
  </dependencies>
</project>
