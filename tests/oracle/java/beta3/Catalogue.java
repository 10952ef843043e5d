import java.util.Arrays;
import java.util.List;

/** The cases of 1.0.0-beta3 and their data. */
final class Catalogue {
    static List<Case> cases() {
        return Arrays.asList(
                of("defaultPipeline").input(7, 5).also(Recorder::yaml).also(DataFiles::single),
                of("legacyPipeline").input(7, 5),
                of("images").input(3, 2, 6, 9),
                of("convolutionKinds").input(3, 2, 5, 6),
                of("sequences").input(4, 2, 9),
                of("gappedRnn").input(3, 2, 7).mask("0011111", "1101011", "0111100"),
                of("truncated").input(3, 2, 7).mask("1111111", "1111000", "1111110"),
                of("graph").input(6, 5),
                of("yolo").input(3, 2, 4, 7),
                of("orthogonal").only(Recorder::moments));
    }

    private static Case of(String name) {
        return Case.of(Cases.class, name);
    }
}
