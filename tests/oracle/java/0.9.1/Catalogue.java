import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;

/** The cases of 0.9.1 and their data. */
final class Catalogue {
    static List<Case> cases() {
        List<Case> cases = new ArrayList<>();
        for (String name : Arrays.asList("iterations", "exponentialPolicy", "inversePolicy", "stepPolicy",
                "torchStepPolicy", "polyPolicy", "sigmoidPolicy", "schedulePolicy", "batchNorm", "hashedOrder")) {
            cases.add(of(name).input(7, 5));
        }
        Collections.addAll(cases,
                of("updaters").input(7, 5).also(Recorder::yaml).also(DataFiles::single),
                of("pretrainedBoltzmannMachine").input(7, 5).only(Recorder::inference, Recorder::pretraining),
                of("boltzmannMachines").input(7, 5).also(Recorder::pretraining),
                of("batchPreprocessors").input(7, 5).only(Recorder::inference),
                of("images").input(3, 2 * 6 * 7),
                of("truncated").input(3, 2, 7).mask("1111111", "1111000", "1111110"),
                of("shortBackwardPass").input(3, 2, 7).also(Recorder::streaming),
                of("sequences").input(4, 2, 9));
        return cases;
    }

    private static Case of(String name) {
        return Case.of(Cases.class, name);
    }
}
